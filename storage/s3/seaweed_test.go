package s3_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
)

// startSeaweed runs seaweedfs on loopback, in a scratch folder and without telemetry, until it takes an object.
func startSeaweed(program string) (address string, stop func(), err error) {
	dir, err := os.MkdirTemp("", "winnow-weed")
	if err != nil {
		return "", nil, err
	}
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}],
		"actions": ["Admin", "Read", "Write", "List"]}]}`, keyID, secret)
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return "", nil, err
	}
	args := strings.Fields(`server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none
		-master.volumeSizeLimitMB=64 -volume.max=1000 -filer -filer.localSocket=filer.sock
		-s3 -s3.config=s3.json -s3.localSocket=s3.sock -s3.port.iceberg=0`)
	flags := strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc s3.port")
	ports, err := freePorts(len(flags))
	if err != nil {
		return "", nil, err
	}
	for i, flag := range flags {
		args = append(args, fmt.Sprintf("-%s=%d", flag, ports[i]))
	}
	var output strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, &output
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	stop = func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), os.RemoveAll(dir) }
	address = fmt.Sprintf("http://127.0.0.1:%d", ports[len(ports)-1])
	if err := awaitWritable(clientOf(address)); err != nil {
		stop()
		return "", nil, fmt.Errorf("%w\n%s", err, &output)
	}
	return address, stop, nil
}

func freePorts(n int) (ports []int, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func awaitWritable(client *sdk.Client) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for name := "ready"; ; time.Sleep(time.Second / 2) {
		_, _ = client.CreateBucket(ctx, &sdk.CreateBucketInput{Bucket: &name}) // If it fails, so does the next.
		_, err := client.PutObject(ctx, &sdk.PutObjectInput{Bucket: &name, Key: &name, Body: strings.NewReader(strings.Repeat("x", 1<<20))})
		if err == nil || ctx.Err() != nil {
			return err
		}
	}
}
