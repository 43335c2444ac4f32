package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
)

const credentialsHint = "Give the server AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. " +
	"Instance and container roles need --s3-metadata-credentials."

// backoff returns the wait after a failed attempt, counted from 1. It doubles, and is spread so that requests do not return together.
func backoff(attempt int, _ error) (time.Duration, error) {
	longest := min(firstBackoff<<min(attempt, 16), maxBackoff)
	return longest/2 + rand.N(longest/2), nil
}

func misconfigured(err error) error {
	var missing config.SharedConfigProfileNotExistError
	if errors.As(err, &missing) {
		return pgerror.New(pgerror.InvalidAuthorizationSpecification, "AWS profile %q does not exist", missing.Profile)
	}
	return pgerror.New(pgerror.InvalidAuthorizationSpecification, "the server's AWS variables or profile are not valid").WithHint(credentialsHint)
}

// responseIn returns the answer that an error came of, or nil.
func responseIn(err error) *http.Response {
	var answered *smithyhttp.ResponseError
	if errors.As(err, &answered) && answered.Response != nil && answered.Response.Response != nil && answered.Response.StatusCode != 0 {
		return answered.Response.Response
	}
	return nil
}

func statusIn(err error) int {
	if response := responseIn(err); response != nil {
		return response.StatusCode
	}
	return 0
}

func regionIn(err error) string {
	if status := statusIn(err); status == http.StatusMovedPermanently || status == http.StatusBadRequest || status == http.StatusTemporaryRedirect {
		return responseIn(err).Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}

// errorCode is the shape of NoSuchKey, and not that of a key.
var errorCode = regexp.MustCompile(`^([A-Z][a-z]+){1,8}$`)

// codeIn returns the store's name for a refusal. Its message is never used, since some stores quote the request's key id and signature.
func codeIn(err error) string {
	var refusal smithy.APIError
	if errors.As(err, &refusal) && errorCode.MatchString(refusal.ErrorCode()) {
		return refusal.ErrorCode()
	}
	return http.StatusText(statusIn(err))
}

// explain turns the SDK's error into the user's.
func (s *Store) explain(ctx context.Context, verb string, o files.Object, err error) error {
	var known *pgerror.Error
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &known):
		return known
	}
	failed := func(code pgerror.Code, reason string) *pgerror.Error {
		return pgerror.New(code, "could not %s %q: %s", verb, o, reason)
	}
	switch status, code := statusIn(err), codeIn(err); {
	case status < http.StatusOK:
		return failed(pgerror.IOError, "the object store does not answer: "+networkFault(err))
	case code == "NoSuchBucket":
		return files.NoBucket{Cause: failed(pgerror.UndefinedFile, fmt.Sprintf("bucket %q does not exist", o.Bucket))}
	case status == http.StatusNotFound && code != "NoSuchUpload":
		return failed(pgerror.UndefinedFile, "no such object or bucket")
	case status == http.StatusForbidden, status == http.StatusUnauthorized, code == "ExpiredToken":
		denied := failed(pgerror.InsufficientPrivilege, "the object store denies access ("+code+")")
		if s.anonymous {
			return denied.WithDetail("No credentials were found, so the request was anonymous.").WithHint(credentialsHint)
		}
		return denied
	case status < http.StatusMultipleChoices:
		return failed(pgerror.IOError, "the object store's answer is incomplete or malformed")
	default:
		return failed(pgerror.IOError, fmt.Sprintf("the object store answers %d (%s)", status, code))
	}
}

// networkFault leaves out the URL, which may hold a password.
func networkFault(err error) string {
	var network *net.OpError
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.As(err, &network):
		return network.Error()
	case errors.As(err, &certificate):
		return certificate.Error()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was closed"
	}
	return "the endpoint is not valid, or does not speak the protocol"
}
