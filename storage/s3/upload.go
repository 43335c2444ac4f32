package s3

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
)

const (
	// partBytes doubles after every partsOfOneSize, so that the 10,000 parts that S3 allows hold 500 GB.
	partBytes      = 8 << 20
	partsOfOneSize = 2000
	maxParts       = 10000
	partsAtOnce    = 4
	// endsAtOnce is how many uploads are completed or taken back at once.
	endsAtOnce = 16
	// undoTimeout bounds the taking back of a write, which goes on though the statement was cancelled.
	undoTimeout = 30 * time.Second
)

// batch is objects that are uploaded in parts, and stay invisible until all have arrived.
type batch struct {
	store *Store
	// ctx ends when a part fails.
	ctx     context.Context
	parts   *errgroup.Group
	prefix  files.Object
	uploads []*upload
}

// upload is the writer of one object.
type upload struct {
	*batch
	object files.Object
	// id is nil until a part is sent. pending is the bytes that are not.
	id      *string
	pending []byte
	sent    int32
	mu      sync.Mutex
	arrived []types.CompletedPart
}

// Write implements files.ObjectStore. An object of less than one part takes one request.
func (s *Store) Write(ctx context.Context, o files.Object, write func(io.Writer) error) error {
	return s.inBatch(ctx, o, false, func(b *batch) error {
		u := &upload{batch: b, object: o}
		if err := write(u); err != nil {
			return err
		}
		if u.id != nil {
			return u.send()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		// Once it is on its way the object may appear, so a cancel must not call it a failure.
		ctx := context.WithoutCancel(ctx)
		_, err := call(ctx, s, o.Bucket, (*sdk.Client).PutObject, func() *sdk.PutObjectInput {
			return &sdk.PutObjectInput{Bucket: &o.Bucket, Key: &o.Key, Body: bytes.NewReader(u.pending)}
		})
		return s.explain(ctx, "write", o, err)
	})
}

// WriteFolder implements files.ObjectStore.
func (s *Store) WriteFolder(ctx context.Context, prefix files.Object, fill func(files.Creator) error) error {
	return s.inBatch(ctx, prefix, true, func(b *batch) error { return fill(b) })
}

// Create implements files.Creator.
func (b *batch) Create(_ context.Context, path string, write func(io.Writer) error) error {
	u := &upload{batch: b, object: files.Object{Bucket: b.prefix.Bucket, Key: b.prefix.Key + path}}
	if err := write(u); err != nil {
		return err
	}
	return u.send()
}

// inBatch completes the uploads that fill begins, or takes them all back.
func (s *Store) inBatch(ctx context.Context, prefix files.Object, isFolder bool, fill func(*batch) error) (err error) {
	sending, stop := context.WithCancel(ctx)
	b := &batch{store: s, prefix: prefix}
	b.parts, b.ctx = errgroup.WithContext(sending)
	b.parts.SetLimit(partsAtOnce)
	completing, done := false, false
	defer func() {
		if stop(); !done {
			_ = b.parts.Wait() // The first failure is the one to report.
			// What cannot be aborted is an invisible upload.
			_ = b.undo(ctx, (*upload).abort)
			// A lone object is either whole or what it was before. A folder was empty.
			if completing && isFolder && b.undo(ctx, (*upload).remove) != nil && err != nil {
				err = pgerror.From(err).WithDetail("Some objects under %s could not be removed again, so it may hold part of the data.", prefix)
			}
		}
	}()
	err = fill(b)
	if err == nil {
		err = b.parts.Wait()
	}
	if err == nil && len(b.uploads) > 0 {
		if err = ctx.Err(); err == nil {
			completing = true
			err = b.each(context.WithoutCancel(ctx), (*upload).complete)
		}
	}
	done = err == nil
	return err
}

// undo is each with time of its own, whether or not the statement was cancelled.
func (b *batch) undo(ctx context.Context, do func(*upload, context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	return b.each(ctx, do)
}

// each tries something on every upload, and returns the first failure.
func (b *batch) each(ctx context.Context, do func(*upload, context.Context) error) error {
	var group errgroup.Group
	group.SetLimit(endsAtOnce)
	for _, u := range b.uploads {
		group.Go(func() error { return b.store.explain(ctx, "write", u.object, do(u, ctx)) })
	}
	return group.Wait()
}

func (u *upload) Write(p []byte) (written int, err error) {
	for written < len(p) {
		size := partBytes << (u.sent / partsOfOneSize)
		// A part is sent only when more follows, so that the last is never empty.
		if len(u.pending) == size {
			if err := u.send(); err != nil {
				return written, err
			}
			u.pending = make([]byte, 0, size)
			continue
		}
		n := min(len(p)-written, size-len(u.pending))
		u.pending, written = append(u.pending, p[written:written+n]...), written+n
	}
	return written, nil
}

// send starts the pending bytes on their way as the next part.
func (u *upload) send() error {
	s, o := u.store, u.object
	if u.ctx.Err() != nil {
		return context.Cause(u.ctx)
	}
	if u.sent == maxParts {
		return pgerror.New(pgerror.ProgramLimitExceeded, "object %q would have more than %d parts", o, maxParts)
	}
	if u.id == nil {
		// An upload whose id never arrived could not be taken back.
		ctx := context.WithoutCancel(u.ctx)
		out, err := call(ctx, s, o.Bucket, (*sdk.Client).CreateMultipartUpload, func() *sdk.CreateMultipartUploadInput {
			return &sdk.CreateMultipartUploadInput{Bucket: &o.Bucket, Key: &o.Key}
		})
		if err != nil {
			return s.explain(ctx, "write", o, err)
		}
		u.id, u.uploads = out.UploadId, append(u.uploads, u)
	}
	data, number := u.pending, u.sent+1
	u.pending, u.sent = nil, number
	u.parts.Go(func() error {
		out, err := call(u.ctx, s, o.Bucket, (*sdk.Client).UploadPart, func() *sdk.UploadPartInput {
			return &sdk.UploadPartInput{Bucket: &o.Bucket, Key: &o.Key, UploadId: u.id, PartNumber: &number, Body: bytes.NewReader(data)}
		})
		if err != nil {
			return s.explain(u.ctx, "write", o, err)
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		u.arrived = append(u.arrived, types.CompletedPart{PartNumber: &number, ETag: out.ETag})
		return nil
	})
	return nil
}

func (u *upload) complete(ctx context.Context) error {
	slices.SortFunc(u.arrived, func(a, b types.CompletedPart) int { return int(*a.PartNumber - *b.PartNumber) })
	_, err := call(ctx, u.store, u.object.Bucket, (*sdk.Client).CompleteMultipartUpload, func() *sdk.CompleteMultipartUploadInput {
		return &sdk.CompleteMultipartUploadInput{
			Bucket: &u.object.Bucket, Key: &u.object.Key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: u.arrived},
		}
	})
	return err
}

func (u *upload) abort(ctx context.Context) error {
	_, err := call(ctx, u.store, u.object.Bucket, (*sdk.Client).AbortMultipartUpload, func() *sdk.AbortMultipartUploadInput {
		return &sdk.AbortMultipartUploadInput{Bucket: &u.object.Bucket, Key: &u.object.Key, UploadId: u.id}
	})
	return err
}

func (u *upload) remove(ctx context.Context) error {
	_, err := call(ctx, u.store, u.object.Bucket, (*sdk.Client).DeleteObject, func() *sdk.DeleteObjectInput {
		return &sdk.DeleteObjectInput{Bucket: &u.object.Bucket, Key: &u.object.Key}
	})
	return err
}
