package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
)

// unquoted returns the one spelling of an ETag, which stores quote in some answers and not in others.
func unquoted(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func describe(o files.Object, size *int64, etag *string) (files.Info, error) {
	if size == nil || unquoted(etag) == "" {
		return files.Info{}, pgerror.New(pgerror.IOError, "the object store gives no size or no ETag for %q", o)
	}
	return files.Info{Size: *size, Version: files.Version{ETag: unquoted(etag)}}, nil
}

// Head implements files.ObjectStore.
func (s *Store) Head(ctx context.Context, o files.Object) (files.Info, error) {
	out, err := call(ctx, s, o.Bucket, (*sdk.Client).HeadObject, func() *sdk.HeadObjectInput {
		return &sdk.HeadObjectInput{Bucket: &o.Bucket, Key: &o.Key}
	})
	if err != nil {
		return files.Info{}, s.explain(ctx, "open", o, err)
	}
	return describe(o, out.ContentLength, out.ETag)
}

// List implements files.ObjectStore. It asks for a page only when those before it have been visited.
func (s *Store) List(ctx context.Context, prefix files.Object, deep bool, visit func(key string, info files.Info) error) error {
	input := sdk.ListObjectsV2Input{Bucket: &prefix.Bucket, Prefix: &prefix.Key}
	if !deep {
		input.Delimiter = aws.String("/")
	}
	for {
		page, err := call(ctx, s, prefix.Bucket, (*sdk.Client).ListObjectsV2, func() *sdk.ListObjectsV2Input { return new(input) })
		if err != nil {
			return s.explain(ctx, "list", prefix, err)
		}
		if err := visitPage(prefix.Bucket, page, visit); err != nil {
			return err
		}
		// Whatever is not known to be the last page must lead on, or the answer would lack files.
		if page.IsTruncated != nil && !*page.IsTruncated {
			return nil
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(input.ContinuationToken) {
			return pgerror.New(pgerror.IOError, "could not list %q: the object store's listing breaks off", prefix)
		}
		input.ContinuationToken = page.NextContinuationToken
	}
}

func visitPage(bucket string, page *sdk.ListObjectsV2Output, visit func(key string, info files.Info) error) (err error) {
	for _, object := range page.Contents {
		key, info := aws.ToString(object.Key), files.Info{Dir: true}
		if !strings.HasSuffix(key, "/") {
			if info, err = describe(files.Object{Bucket: bucket, Key: key}, object.Size, object.ETag); err != nil {
				return err
			}
		}
		if err := visit(key, info); err != nil {
			return err
		}
	}
	for _, folder := range page.CommonPrefixes {
		if err := visit(aws.ToString(folder.Prefix), files.Info{Dir: true}); err != nil {
			return err
		}
	}
	return nil
}

// Read implements files.ObjectStore. The SDK retries a request, but a body that breaks off is resumed here.
func (s *Store) Read(ctx context.Context, o files.Object, version files.Version, p []byte, offset int64) error {
	for attempt := 1; ; attempt++ {
		body, err := s.get(ctx, o, version.ETag, offset, offset+int64(len(p))-1)
		if err != nil {
			return err
		}
		n, err := io.ReadFull(body, p)
		_ = body.Close() // All that matters has been read.
		if err == nil {
			return nil
		}
		if attempt == attempts {
			return s.explain(ctx, "read", o, err)
		}
		p, offset = p[n:], offset+int64(n)
		wait, _ := backoff(attempt, err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// get returns the bytes from first to last. It checks the answer, since a store may ignore either header.
func (s *Store) get(ctx context.Context, o files.Object, etag string, first, last int64) (io.ReadCloser, error) {
	out, err := call(ctx, s, o.Bucket, (*sdk.Client).GetObject, func() *sdk.GetObjectInput {
		return &sdk.GetObjectInput{Bucket: &o.Bucket, Key: &o.Key, IfMatch: new(`"` + etag + `"`), Range: new(fmt.Sprintf("bytes=%d-%d", first, last))}
	})
	switch status := statusIn(err); {
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable, status == http.StatusNotFound:
		return nil, changed(o)
	case err != nil:
		return nil, s.explain(ctx, "read", o, err)
	case unquoted(out.ETag) != etag:
		err = changed(o)
	case !strings.HasPrefix(aws.ToString(out.ContentRange), fmt.Sprintf("bytes %d-", first)) && (first > 0 || out.ContentRange != nil):
		err = pgerror.New(pgerror.IOError, "could not read %q: the object store does not serve the range that was asked for", o)
	default:
		return out.Body, nil
	}
	_ = out.Body.Close() // It is of no use.
	return nil, err
}

func changed(o files.Object) error {
	return files.Outdated("object %q was replaced or removed while it was being read", o)
}
