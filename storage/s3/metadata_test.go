package s3

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
)

// The options are inspected rather than used, so that not even a failure of this test sends a request.
func TestMetadataIsOffByDefault(t *testing.T) {
	var load config.LoadOptions
	if err := (Options{}).apply(&load); err != nil {
		t.Fatal(err)
	}
	var instance ec2rolecreds.Options
	var container endpointcreds.Options
	load.EC2RoleCredentialOptions(&instance)
	load.EndpointCredentialOptions(&container)
	if instance.Client != (noMetadata{}) || container.HTTPClient != (noMetadata{}) {
		t.Errorf("the metadata clients are %T and %T", instance.Client, container.HTTPClient)
	}
	if load.EC2IMDSClientEnableState != imds.ClientDisabled || load.DefaultsModeOptions.Mode != aws.DefaultsModeLegacy {
		t.Error("the instance may be asked for its region")
	}
	if !fromMetadata(aws.NewCredentialsCache(ec2rolecreds.New(load.EC2RoleCredentialOptions))) ||
		!fromMetadata(aws.NewCredentialsCache(endpointcreds.New("", load.EndpointCredentialOptions))) ||
		fromMetadata(aws.NewCredentialsCache(credentials.NewStaticCredentialsProvider("id", "secret", ""))) {
		t.Error("providers are not told apart")
	}
}
