//go:build integration

package deploy_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/schemas"
)

// The open listener is the administrator's. On the other, each role is a user.
const brokerSettings = `STACK_KAFKA_CONFIG=
listeners=PLAINTEXT://127.0.0.1:%s,CONTROLLER://127.0.0.1:%s,SASL_PLAINTEXT://127.0.0.1:%s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
  user_worker="%[4]s" user_publisher="%[4]s" user_reader="%[4]s" user_officer="%[4]s" \
  user_operator="%[4]s" user_admin="%[4]s" user_backup="%[4]s" user_tokens="%[4]s";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
`

const events = `{"type":"experience","id":"e1","time":"2026-01-05","practitioner":"tony","outcome":"good"}
{"type":"record","id":"r1","patient":"p1","practitioner":"tony","fields":[{"name":"pulse"}]}
{"type":"audit_command","id":"a1","time":"2026-01-06","patient":"p1"}
`

// The workers copy one more experience from a source.
const (
	sourceTopic = "credence.of-the-ehr"
	sourceEvent = `{"type":"experience","id":"e2","time":"2026-01-05","practitioner":"copied","outcome":"good"}`
)

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// startGuardedKafka returns the administrator's address, the users' and the
// log of a broker that has the topics and the shipped ACLs.
func startGuardedKafka(t *testing.T) (admin, users, log string) {
	open, controller, login := stacktest.FreePort(t), stacktest.FreePort(t), stacktest.FreePort(t)
	log = stacktest.Start(t, "kafka", "STACK_KAFKA_PORT="+open, "STACK_CONTROLLER_PORT="+controller,
		fmt.Sprintf(brokerSettings, open, controller, login, password))
	admin = "127.0.0.1:" + open

	kafka := connect.Kafka{Brokers: []string{admin}, Namespace: schemas.DefaultNamespace, Partitions: 1}
	topics := append(schemas.Topics(), connect.LedgerTopics()...)
	topics = append(topics, schemas.Topic{Name: "of-the-ehr"})
	if err := kafka.EnsureTopics(t.Context(), topics...); err != nil {
		t.Fatal(err)
	}

	tool := filepath.Join(t.TempDir(), "kafka-acls.sh")
	script := "#!/bin/sh\n" + `exec java -XX:TieredStopAtLevel=1 -cp "$JARS/*" org.apache.kafka.tools.AclCommand "$@"`
	if err := os.WriteFile(tool, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, role := range []string{"worker", "publisher", "reader", "officer", "operator", "admin", "backup", "tokens"} {
		grant := exec.Command("acl/kafka.sh", role, "User:"+role, "--bootstrap-server", admin)
		grant.Env = []string{"PATH=" + os.Getenv("PATH"), "KAFKA_ACLS=" + tool, "JARS=" + stacktest.KafkaJars(t), "SOURCE_TOPICS=" + sourceTopic}
		succeed(t, grant)
	}
	return admin, "127.0.0.1:" + login, log
}

func TestEachRoleCanDoItsJobAndNoOther(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "credence")
	succeed(t, exec.Command("go", "build", "-o", binary, "../cmd/credence"))
	admin, brokers, brokerLog := startGuardedKafka(t)
	redisPort := stacktest.Redis(t, redisUser(t))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	as := func(role string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, binary, args...)
		cmd.Env = []string{
			"CREDENCE_BROKERS=" + brokers, "CREDENCE_SASL_MECHANISM=PLAIN", "CREDENCE_USER=" + role, "CREDENCE_PASSWORD=" + password,
			"CREDENCE_REDIS=redis://127.0.0.1:" + redisPort, "CREDENCE_REDIS_USER=credence", "CREDENCE_REDIS_PASSWORD=" + password,
		}
		cmd.Stdin = strings.NewReader(events)
		return cmd
	}
	wantOutput := func(cmd *exec.Cmd, want string) {
		t.Helper()
		if out := succeed(t, cmd); !strings.Contains(out, want) {
			t.Errorf("%s printed no %s:\n%s", cmd, want, out)
		}
	}

	sources := filepath.Join(t.TempDir(), "sources.toml")
	if err := os.WriteFile(sources, fmt.Appendf(nil, "[[source]]\ntopic = %q\n", sourceTopic), 0o600); err != nil {
		t.Fatal(err)
	}
	serve := as("worker", "serve", "--sources", sources, "--listen", "127.0.0.1:"+stacktest.FreePort(t))
	serve.Stderr = t.Output()
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = serve.Wait() }) // it reports the kill

	for topic, message := range map[string]string{"credence.ratings": "not JSON", sourceTopic: sourceEvent} {
		produce := exec.Command("kcat", "-P", "-b", admin, "-t", topic)
		produce.Stdin = strings.NewReader(message + "\n")
		succeed(t, produce)
	}
	succeed(t, as("publisher", "publish", "-"))
	succeed(t, as("worker", "status", "--wait", "2m"))
	wantOutput(as("reader", "tail", "reputation"), "copied")
	succeed(t, as("officer", "tail", "cases"))
	for _, topic := range schemas.ResultTopics() {
		wantOutput(as("reader", "tail", topic.Name), `"type":"`+string(topic.Type)+`"`)
	}
	wantOutput(as("operator", "dead-letters", "list"), string(schemas.CauseMalformed))
	succeed(t, as("operator", "dead-letters", "resend"))
	wantOutput(as("tokens", "token", "link"), "#sign-in=")

	load := regexp.MustCompile(`"id":"([^"]+)"`).FindStringSubmatch(succeed(t, as("admin", "loads", "list")))[1]
	wantOutput(as("admin", "erase", "--patient", "p1", "--logs", "erase", "--yes"), `"erased":{"records":1,`)
	export := filepath.Join(t.TempDir(), "export")
	succeed(t, as("backup", "export", export))
	wantOutput(as("backup", "trim", "--yes", export), "deleted")
	wantNoRedisDenial(t, redisPort)
	for line := range strings.Lines(read(t, brokerLog)) {
		if strings.Contains(line, "is Denied") {
			t.Errorf("Kafka logged: %s", line)
		}
	}

	succeed(t, as("publisher", "publish", "-")) // the trim has left no record that a tail would fetch
	for _, cmd := range []*exec.Cmd{
		as("publisher", "tail", "records"), as("publisher", "tail", "reliability"),
		as("officer", "tail", "reliability"), as("reader", "tail", "cases"),
		as("reader", "publish", "-"), as("reader", "tail", "dead-letters"), as("operator", "token", "link"),
		as("publisher", "loads", "undo", "--yes", load), as("admin", "trim", "--yes", export),
	} {
		// Kafka hides a topic from a user who has no right on it at all.
		refusal := regexp.MustCompile(`(?i)authorization|does not exist`)
		if out, err := cmd.CombinedOutput(); err == nil || !refusal.Match(out) {
			t.Errorf("%s: got error %v, want Kafka's refusal:\n%s", cmd, err, out)
		}
	}
	succeed(t, as("admin", "loads", "undo", "--yes", load)) // though the trim has rewritten the log of reads
	wantOutput(as("admin", "loads", "list"), `"undone"`)
	if !strings.Contains(read(t, brokerLog), "is Denied") {
		t.Error("the broker logs no denials, so their absence above shows nothing")
	}
}
