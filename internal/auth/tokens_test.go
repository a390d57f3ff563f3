package auth_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/ledger"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARevocationHoldsAlthoughItExpiredUnread(t *testing.T) {
	ctx := t.Context()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	defer cluster.Close()
	store, err := ledger.Kafka(connect.Kafka{Brokers: cluster.ListenAddrs(), Namespace: "test"})
	check(t, err)
	defer store.Close()

	idle, operator := auth.NewTokens(store), auth.NewTokens(store)
	token, secret, err := operator.Create(ctx, auth.Grant{Name: "Cleo", Role: auth.Officer})
	check(t, err)
	_, err = idle.Check(ctx, secret)
	check(t, err)
	check(t, operator.Revoke(ctx, token.ID))

	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	check(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	ends, err := admin.ListEndOffsets(ctx, "test.ledger")
	check(t, err)
	deleted, err := admin.DeleteRecords(ctx, ends.Offsets())
	check(t, errors.Join(err, deleted.Error()))

	if _, err = idle.Check(ctx, secret); !errors.Is(err, ledger.ErrUnfit) {
		t.Errorf("the revoked token got %v, want the ledger refused", err)
	}
}

func TestAPatientsTokenIsBoundToTheIDThatEventsHave(t *testing.T) {
	tokens := auth.NewTokens(ledger.Memory())
	_, secret, err := tokens.Create(t.Context(), auth.Grant{Name: "Zoe", Role: auth.Patient, Patient: "Zoe\u0308"})
	check(t, err)
	if caller, err := tokens.Check(t.Context(), secret); err != nil || caller.Patient != "Zo\u00eb" {
		t.Errorf("got %+q and %v, want the id in NFC", caller.Patient, err)
	}
	if _, _, err := tokens.Create(t.Context(), auth.Grant{Name: "x", Role: auth.Patient, Patient: "N/A"}); err == nil {
		t.Error("a token was bound to a filler")
	}
}
