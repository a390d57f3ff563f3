package control

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/credence-health/credence/consumers"
)

func TestOnlyTheFoldersSecretIsAdmitted(t *testing.T) {
	pipeline, err := consumers.Open(t.Context(), "", consumers.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler(t.Context(), "right", pipeline))
	defer server.Close()
	for secret, admitted := range map[string]bool{"right": true, "wrong": false, "": false} {
		client := Client{strings.TrimPrefix(server.URL, "http://"), secret}
		if _, err := client.Loads(t.Context()); (err == nil) != admitted {
			t.Errorf("the secret %q gives the error %v", secret, err)
		}
	}
}
