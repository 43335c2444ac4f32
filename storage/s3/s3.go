// Package s3 is a files.ObjectStore over the S3 protocol, by way of the AWS SDK. The usual AWS variables
// and profiles come in; listings, ranges and uploads go out, and errors that never repeat what a server or
// a source of credentials said. Read s3.go, then read.go and upload.go.
package s3

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/winnowdb/winnow/sql/pgerror"
)

const (
	// attempts is how often a request is tried, unless AWS_MAX_ATTEMPTS says otherwise.
	attempts                 = 5
	firstBackoff, maxBackoff = 50 * time.Millisecond, 5 * time.Second
	dialTimeout              = 5 * time.Second
	// stallTimeout is how long a connection may pass no byte.
	stallTimeout   = 30 * time.Second
	maxConnections = 128
	defaultRegion  = "us-east-1"
)

// Options is what the environment does not decide.
type Options struct {
	// Metadata lets credentials come from the instance's or the container's metadata service.
	Metadata bool
}

// Store implements files.ObjectStore. It reads its configuration when it is first used.
type Store struct {
	options Options

	mu        sync.Mutex
	client    *sdk.Client
	anonymous bool
	// regions holds the buckets that turned out to lie outside the configured region.
	regions map[string]string
}

// New returns a store that has contacted nothing.
func New(options Options) *Store { return &Store{options: options, regions: map[string]string{}} }

// connect returns the client, and a bucket's region if that is not the client's.
func (s *Store) connect(ctx context.Context, bucket string) (*sdk.Client, string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		return s.client, s.regions[bucket], nil
	}
	settings, err := config.LoadDefaultConfig(ctx, s.options.apply)
	if err != nil {
		return nil, "", misconfigured(err)
	}
	// The SDK ends up at a metadata service when it finds no credentials. Public buckets need none.
	if s.anonymous = !s.options.Metadata && fromMetadata(settings.Credentials); s.anonymous {
		settings.Credentials = aws.AnonymousCredentials{}
	} else {
		settings.Credentials = discreet{settings.Credentials}
	}
	s.client = sdk.NewFromConfig(settings, func(o *sdk.Options) {
		// A range has no checksum, and stores other than Amazon's do not all take one.
		o.ResponseChecksumValidation, o.RequestChecksumCalculation = aws.ResponseChecksumValidationWhenRequired, aws.RequestChecksumCalculationWhenRequired
		o.UsePathStyle, o.ContinueHeaderThresholdBytes = o.BaseEndpoint != nil, -1
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts, r.Backoff, r.RateLimiter = attempts, retry.BackoffDelayerFunc(backoff), ratelimit.None
		})
	})
	return s.client, "", nil
}

func (o Options) apply(load *config.LoadOptions) error {
	// The mode "auto" would ask the instance for its region.
	load.DefaultsModeOptions.Mode, load.DefaultRegion, load.Logger = aws.DefaultsModeLegacy, defaultRegion, logging.Nop{}
	load.HTTPClient = awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DialContext = dial
		t.MaxConnsPerHost, t.MaxIdleConnsPerHost, t.MaxIdleConns = maxConnections, maxConnections, 2*maxConnections
		t.DisableCompression = true
	})
	if !o.Metadata {
		// A profile can name either service as the source of a role's credentials.
		load.EC2IMDSClientEnableState = imds.ClientDisabled
		load.EC2RoleCredentialOptions = func(o *ec2rolecreds.Options) { o.Client = noMetadata{} }
		load.EndpointCredentialOptions = func(o *endpointcreds.Options) { o.HTTPClient, o.Retryer = noMetadata{}, aws.NopRetryer{} }
	}
	return nil
}

func fromMetadata(provider aws.CredentialsProvider) bool {
	return aws.IsCredentialsProvider(provider, (*ec2rolecreds.Provider)(nil)) || aws.IsCredentialsProvider(provider, (*endpointcreds.Provider)(nil))
}

// noMetadata stands in for the clients of both metadata services.
type noMetadata struct{}

var errNoMetadata = errors.New("credentials from metadata are off")

func (noMetadata) Do(*http.Request) (*http.Response, error) { return nil, errNoMetadata }

func (noMetadata) GetMetadata(context.Context, *imds.GetMetadataInput, ...func(*imds.Options)) (*imds.GetMetadataOutput, error) {
	return nil, errNoMetadata
}

// discreet drops the text of a provider's errors, which may quote what a credential process printed.
type discreet struct{ provider aws.CredentialsProvider }

func (d discreet) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := d.provider.Retrieve(ctx)
	if err != nil {
		return credentials, pgerror.New(pgerror.InvalidAuthorizationSpecification, "could not get credentials for the object store").WithHint(credentialsHint)
	}
	return credentials, nil
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return impatient{conn}, nil
}

// impatient is a connection that fails when it stalls, however long a transfer that moves may take.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // If it is closed, the read says so.
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // If it is closed, the write says so.
	return c.Conn.Write(p)
}

// operation is a method of the SDK's client.
type operation[In, Out any] func(*sdk.Client, context.Context, *In, ...func(*sdk.Options)) (*Out, error)

// call makes a request in the bucket's region, which a refusal may reveal. Each try gets its input anew, since a body is used up.
func call[In, Out any](ctx context.Context, s *Store, bucket string, op operation[In, Out], input func() *In) (*Out, error) {
	for redirected := false; ; redirected = true {
		client, region, err := s.connect(ctx, bucket)
		if err != nil {
			return nil, err
		}
		out, err := op(client, ctx, input(), func(o *sdk.Options) {
			if region != "" {
				o.Region = region
			}
			region = o.Region
		})
		actual := regionIn(err)
		if redirected || actual == "" || actual == region {
			return out, err
		}
		s.mu.Lock()
		s.regions[bucket] = actual
		s.mu.Unlock()
	}
}
