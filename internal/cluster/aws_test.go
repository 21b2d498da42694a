package cluster

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"esctl/internal/stored"
)

func TestHandedAWSKeysAreUsedUntilTheyExpire(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
		"AWS_ACCESS_KEY_ID": "FIRST", "AWS_SECRET_ACCESS_KEY": "s3cret",
	} {
		t.Setenv(name, value)
	}
	node := newFakeNode(t, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.Header.Get("Authorization"))) })
	piped, err := json.Marshal(mustConnect(t, Config{AWS: AWS{Region: "eu-west-1"}}, node.URL).Config())
	var handed Config
	if err != nil || json.Unmarshal(piped, &handed) != nil {
		t.Fatalf("cannot hand the connection over: %v", err)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "SECOND")
	for want, expires := range map[string]time.Duration{"FIRST": time.Hour, "SECOND": -time.Hour} {
		handed.AWS.Keys.CanExpire, handed.AWS.Keys.Expires = true, time.Now().Add(expires)
		signature, err := mustConnect(t, handed, node.URL).Search(t.Context(), stored.Search{Target: "goods"})
		if err != nil || !strings.Contains(string(signature), "Credential="+want+"/") {
			t.Errorf("want the key %s: %s %v", want, signature, err)
		}
	}
}
