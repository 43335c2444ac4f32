package access

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// PostgreSQL's parameters of a verifier.
const (
	iterations = 4096
	saltLength = 16
)

var (
	scramVerifier = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{0,8}):([^$:]+)\$([^$:]+):([^$:]+)$`)
	md5Verifier   = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// NewVerifier returns what is kept of a password. One that is a verifier already, as psql's \password sends, is kept as it is.
func NewVerifier(password string) (string, error) {
	if _, ok := parseVerifier(password); ok {
		return password, nil
	}
	if md5Verifier.MatchString(password) {
		return "", pgerror.Unsupported("an MD5 password").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	}
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients too use the bytes as they are when SASLprep refuses them.
		client, _ = scram.SHA256.NewClientUnprepped("", password, "")
	}
	salt := make([]byte, saltLength)
	_, _ = rand.Read(salt) // It never fails.
	keys, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: string(salt), Iters: iterations})
	if err != nil {
		return "", pgerror.Internal("could not derive the keys of a password")
	}
	text := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, text(salt), text(keys.StoredKey), text(keys.ServerKey)), nil
}

func parseVerifier(verifier string) (keys scram.StoredCredentials, ok bool) {
	m := scramVerifier.FindStringSubmatch(verifier)
	if m == nil {
		return keys, false
	}
	var salt []byte
	var errs [4]error
	keys.Iters, errs[0] = strconv.Atoi(m[1])
	salt, errs[1] = base64.StdEncoding.DecodeString(m[2])
	keys.StoredKey, errs[2] = base64.StdEncoding.DecodeString(m[3])
	keys.ServerKey, errs[3] = base64.StdEncoding.DecodeString(m[4])
	keys.Salt = string(salt)
	return keys, errors.Join(errs[:]...) == nil && len(keys.StoredKey) == sha256.Size && len(keys.ServerKey) == sha256.Size
}

// Credentials returns the keys of a verifier. In place of an empty one it returns keys that no
// password matches, with a salt that follows from the nonce and the user, so that they look as real.
func Credentials(verifier, user string, nonce []byte) scram.StoredCredentials {
	if keys, ok := parseVerifier(verifier); ok {
		return keys
	}
	mac := hmac.New(sha256.New, nonce)
	mac.Write([]byte(user))
	return scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltLength]), Iters: iterations},
		StoredKey:  make([]byte, sha256.Size),
		ServerKey:  make([]byte, sha256.Size),
	}
}

// It goes by words and not by tokens, since a statement that cannot be parsed holds a password all the same.
var beforePassword = regexp.MustCompile(`(?is)\b(?:create|alter)\b.*?\b(?:role|user|group)\b.*?\b(?:password|identified)`)

// SecretStart returns the offset in SQL text from which it may hold a password, or -1.
func SecretStart(sql string) int {
	if m := beforePassword.FindStringIndex(sql); m != nil {
		return m[1]
	}
	return -1
}
