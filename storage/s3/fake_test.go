package s3_test

import (
	"bytes"
	"crypto/md5"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// fake is as much of S3 as the tests use, in memory. It checks the key's id but not the signature.
type fake struct {
	mu      sync.Mutex
	buckets map[string]map[string]fakeObject
	uploads map[string]*fakeUpload
	serial  int
}

type fakeObject struct {
	data []byte
	etag string
}

type fakeUpload struct {
	bucket, key string
	parts       map[int][]byte
}

func newFake() *fake {
	return &fake{buckets: map[string]map[string]fakeObject{}, uploads: map[string]*fakeUpload{}}
}

func newObject(data []byte) fakeObject { return fakeObject{data, fmt.Sprintf(`"%x"`, md5.Sum(data))} }

// refuse quotes the request's credentials, as some stores do.
func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, r.Header.Get("Authorization"))
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		refuse(w, r, http.StatusBadRequest, "IncompleteBody")
		return
	}
	if o := f.answer(w, r, body); o != nil {
		w.Header().Set("ETag", o.etag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(o.data))
	}
}

// answer returns the object to serve, or has answered.
func (f *fake) answer(w http.ResponseWriter, r *http.Request, body []byte) *fakeObject {
	f.mu.Lock()
	defer f.mu.Unlock()
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	objects, query := f.buckets[bucket], r.URL.Query()
	switch o, found := objects[key]; {
	case !strings.Contains(r.Header.Get("Authorization"), "Credential="+keyID+"/"):
		refuse(w, r, http.StatusForbidden, "InvalidAccessKeyId")
	case key == "" && r.Method == http.MethodPut:
		f.buckets[bucket] = map[string]fakeObject{}
	case objects == nil:
		refuse(w, r, http.StatusNotFound, "NoSuchBucket")
	case query.Has("uploads") || query.Has("uploadId"):
		f.multipart(w, r, bucket, key, body)
	case key == "":
		list(w, r, objects)
	case r.Method == http.MethodPut:
		objects[key] = newObject(body)
	case r.Method == http.MethodDelete:
		delete(objects, key)
		w.WriteHeader(http.StatusNoContent)
	case !found:
		refuse(w, r, http.StatusNotFound, "NoSuchKey")
	default:
		return &o
	}
	return nil
}

func list(w http.ResponseWriter, r *http.Request, objects map[string]fakeObject) {
	type content struct {
		Key, ETag string
		Size      int
	}
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		IsTruncated           bool
		NextContinuationToken string
		Contents              []content
		CommonPrefixes        []struct{ Prefix string }
	}
	query := r.URL.Query()
	prefix, last := query.Get("prefix"), query.Get("continuation-token")
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		rest, within := strings.CutPrefix(key, prefix)
		name, _, folder := strings.Cut(rest, "/")
		if folder = folder && query.Has("delimiter"); folder {
			key = prefix + name + "/"
		}
		if !within || key <= last {
			continue
		}
		if len(page.Contents)+len(page.CommonPrefixes) == 1000 {
			page.IsTruncated, page.NextContinuationToken = true, last
			break
		}
		if last = key; folder {
			page.CommonPrefixes = append(page.CommonPrefixes, struct{ Prefix string }{key})
		} else {
			page.Contents = append(page.Contents, content{key, objects[key].etag, len(objects[key].data)})
		}
	}
	_ = xml.NewEncoder(w).Encode(page)
}

func (f *fake) multipart(w http.ResponseWriter, r *http.Request, bucket, key string, body []byte) {
	id := r.URL.Query().Get("uploadId")
	switch u := f.uploads[id]; {
	case r.Method == http.MethodGet:
		var open string
		for _, u := range f.uploads {
			if u.bucket == bucket {
				open += "<Upload><Key>" + u.key + "</Key></Upload>"
			}
		}
		_, _ = io.WriteString(w, "<ListMultipartUploadsResult>"+open+"</ListMultipartUploadsResult>")
	case id == "":
		f.serial++
		f.uploads[strconv.Itoa(f.serial)] = &fakeUpload{bucket, key, map[int][]byte{}}
		_, _ = fmt.Fprintf(w, "<InitiateMultipartUploadResult><UploadId>%d</UploadId></InitiateMultipartUploadResult>", f.serial)
	case u == nil:
		refuse(w, r, http.StatusNotFound, "NoSuchUpload")
	case r.Method == http.MethodPut:
		number, _ := strconv.Atoi(r.URL.Query().Get("partNumber"))
		u.parts[number] = body
		w.Header().Set("ETag", newObject(body).etag)
	case r.Method == http.MethodDelete:
		delete(f.uploads, id)
		w.WriteHeader(http.StatusNoContent)
	default:
		data, ok := u.join(body)
		if !ok {
			refuse(w, r, http.StatusBadRequest, "InvalidPart")
			return
		}
		delete(f.uploads, id)
		f.buckets[bucket][key] = newObject(data)
		_, _ = io.WriteString(w, "<CompleteMultipartUploadResult><Key>done</Key></CompleteMultipartUploadResult>")
	}
}

// join holds the parts to S3's rules: listed in order, and all but the last of 5 MB or more.
func (u *fakeUpload) join(request []byte) (data []byte, ok bool) {
	var listed struct {
		Part []struct {
			PartNumber int
			ETag       string
		}
	}
	ok = xml.Unmarshal(request, &listed) == nil && len(listed.Part) > 0
	for i, p := range listed.Part {
		part := u.parts[p.PartNumber]
		ok = ok && p.PartNumber == i+1 && p.ETag == newObject(part).etag && (i == len(listed.Part)-1 || len(part) >= 5<<20)
		data = append(data, part...)
	}
	return data, ok
}
