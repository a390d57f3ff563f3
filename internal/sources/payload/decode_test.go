package payload_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/credence-health/credence/internal/sources/payload"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// gist writes a change as the likes of "update 2026-03-01T00:00:00Z id#7 name=x", and a refusal as its cause.
func gist(change payload.Change, err error) string {
	if refusal, ok := errors.AsType[*schemas.InvalidError](err); ok {
		return string(refusal.Cause)
	} else if err != nil {
		return "outage"
	}
	words := []string{[...]string{"put", "update", "delete", "tombstone", "truncate", "remark"}[change.Op]}
	if !change.Time.IsZero() {
		words = append(words, change.Time.Format(time.RFC3339))
	}
	marks := map[any]string{producers.TextCell: "=", producers.NumberCell: "#", producers.WithheldCell: "?"}
	for _, cell := range change.Row.Cells() {
		words = append(words, cell.Column+marks[cell.Kind]+cell.Text)
	}
	if change.Text != nil {
		words = append(words, string(change.Text))
	}
	return strings.Join(words, " ")
}

func connect(fields, row string) string {
	return `{"schema":{"type":"struct","fields":[` + fields + `]},"payload":` + row + `}`
}

func typed(name, value string) string {
	return connect(`{"field":"t","type":"int64","name":"`+name+`"}`, `{"t":`+value+`}`)
}

const source = `"source":{"connector":"postgresql","ts_ms":1772323200000},"ts_ms":1772323260000`

// The number for MicroTimestamp and its meaning are from Debezium's manual. The others were worked out with date -u.
var jsonCases = map[string]string{
	`{"id":12345678901234567890,"doctor":{"npi":"7"},"codes":["a","b"],"ok":true,"none":null}`: "put codes=a;b doctor.npi=7 id#12345678901234567890 none= ok=true",

	typed("io.debezium.time.MicroTimestamp", "1529507596945104"):      "put t=2018-06-20T15:13:16.945104",
	typed("io.debezium.time.NanoTimestamp", "1529507596945104001"):    "put t=2018-06-20T15:13:16.945104001",
	typed("io.debezium.time.Timestamp", "-1"):                         "put t=1969-12-31T23:59:59.999",
	typed("io.debezium.time.MicroTimestamp", "9223372036825200000"):   "put t=9999-12-31T23:59:59",
	typed("io.debezium.time.Date", "20513"):                           "put t=2026-03-01",
	typed("io.debezium.time.Date", "-9223372036854775808"):            "put t=0001-01-01",
	typed("io.debezium.time.MicroTime", "34200000000"):                "put t=09:30:00",
	typed("org.apache.kafka.connect.data.Timestamp", "1772323200000"): "put t=2026-03-01T00:00:00Z",
	typed("org.apache.kafka.connect.data.Timestamp", "null"):          "put t=",
	typed("io.debezium.time.MicroDuration", "5"):                      "put t#5",

	connect(`{"field":"n","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}}`, `{"n":"AcI="}`):                        "put n#4.5",
	connect(`{"field":"n","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"0"}}`, `{"n":"nA=="}`):                        "put n#-100",
	connect(`{"field":"n","name":"io.debezium.data.VariableScaleDecimal","fields":[{"field":"value","type":"bytes"}]}`, `{"n":{"scale":-2,"value":"Bw=="}}`): "put n#700",
	connect(`{"field":"id","type":"bytes"}`, `{"id":"AP8="}`):                                                                                                "put id=00ff",
	`{"schema":{"type":"string"},"payload":"MSH|"}`:                                                                                                          "put MSH|",
	`{"schema":null,"payload":null}`:           "tombstone",
	`{"schema":"public","payload":{"id":1}}`:   "malformed",
	`{"schema":"public","payload":"x","id":1}`: "put id#1 payload=x schema=public",

	`{"before":null,"after":{"id":1},"op":"r",` + source + `}`:                                    "put 2026-03-01T00:00:00Z id#1",
	`{"before":null,"after":{"id":1},"op":"r","source":{"ts_ms":0},"ts_ms":1772323260000}`:        "put 2026-03-01T00:01:00Z id#1",
	`{"before":{"id":2},"after":{"note":"__debezium_unavailable_value"},"op":"u",` + source + `}`: "update 2026-03-01T00:00:00Z note?",
	`{"before":{"id":1},"after":null,"op":"d",` + source + `}`:                                    "delete 2026-03-01T00:00:00Z id#1",
	`{"before":null,"after":null,"op":"d",` + source + `}`:                                        "delete 2026-03-01T00:00:00Z",
	`{"op":"t",` + source + `}`:                                                      "truncate 2026-03-01T00:00:00Z",
	`{"op":"m","message":{"prefix":"x"},` + source + `}`:                             "remark 2026-03-01T00:00:00Z",
	`{"after":"{\"_id\":1}","op":"c",` + source + `}`:                                "malformed",
	`{"id":1,"__deleted":"true","__source_ts_ms":1772323200000,"__table":"ratings"}`: "delete 2026-03-01T00:00:00Z id#1",
	`{"id":1,"__deleted":"false","__op":"u"}`:                                        "update id#1",
	`{"id":1,"op":"c","source":"ward"}`:                                              "put id#1 op=c source=ward",
	connect(`{"field":"after","fields":[{"field":"t","name":"org.apache.kafka.connect.data.Timestamp"}]}`, `{"after":{"t":1772323200000},"op":"c"}`): "put t=2026-03-01T00:00:00",

	`{"Seen":1772323200,"local":1772323200000000}`: "put Seen=2026-03-01T00:00:00Z local=2026-03-01T00:00:00",
	`{"resourceType":"Patient"}`:                   `put {"resourceType":"Patient"}`,
	`"MSH|"`:                                       "put MSH|",
	"MSH|":                                         "put MSH|",
	`{"id":1}{"id":2}`:                             "malformed",
	`{"id":1,"id":2}`:                              "malformed",
	"{\"id\":\"\xff\"}":                            "malformed",
	`{"id":1`:                                      "malformed",
	strings.Repeat(`{"a":`, 101) + "1" + strings.Repeat("}", 101): "over_limit",
	"\x00\x00\x00\x00\x07{}": "ambiguous", // there is no registry
	"\x00\x00":               "malformed",
}

func TestJSON(t *testing.T) {
	var seconds, localMicros payload.Unit
	must(t, errors.Join(seconds.UnmarshalText([]byte("s")), localMicros.UnmarshalText([]byte("local-us"))))
	d := payload.Decoder{Units: map[string]payload.Unit{"seen": seconds, "local": localMicros}}
	for message, want := range jsonCases {
		if got := gist(d.Value(t.Context(), &kgo.Record{Value: []byte(message)})); got != want {
			t.Errorf("%s\n gave %s\n want %s", message, got, want)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func avroRecord(fields string) sr.Schema {
	return sr.Schema{Schema: `{"type":"record","name":"Value","fields":[` + fields + `]}`}
}

// registry has these schemas under the ids from 1 on.
func registry(t testing.TB) (*payload.Decoder, *srfake.Registry) {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	for i, schema := range []sr.Schema{
		avroRecord(`{"name":"id","type":"long"},{"name":"who","type":["null","string"]},{"name":"stars","type":"float"},
			{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
			{"name":"local","type":["null",{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}]},
			{"name":"day","type":{"type":"int","logicalType":"date"}},
			{"name":"n","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}}`),
		{Schema: `{"type":"record","name":"Doctor","fields":[{"name":"npi","type":"string"}]}`},
		{Schema: avroRecord(`{"name":"doctor","type":"Doctor"}`).Schema, References: []sr.SchemaReference{{Name: "Doctor", Subject: "2", Version: 1}}},
		{Schema: `"string"`},
		{Type: sr.TypeJSON, Schema: `{"type":"object","properties":{"t":{"oneOf":[{"type":"null"},{"type":"integer","title":"io.debezium.time.Date"}]}}}`},
		{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message M {}`},
		avroRecord(`{"name":"all","type":{"type":"array","items":"null"}}`),
		avroRecord(`{"name":"next","type":["null","Value"]}`),
		avroRecord(`{"name":"all","type":{"type":"array","items":"int"}}`),
		avroRecord(`{"name":"id","type":"double"}`),
		avroRecord(`{"name":"id","type":{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}},{"name":"is","type":{"type":"enum","name":"E","symbols":["good","bad"]}}`),
	} {
		fake.SeedSchema(fmt.Sprint(i+1), 1, i+1, schema)
	}
	client, err := sr.NewClient(sr.URLs(fake.URL()))
	must(t, err)
	return &payload.Decoder{Registry: client}, fake
}

// framed writes Avro by its specification: an integer as a varint, a text with its length first, and bytes as they are.
func framed(id uint32, parts ...any) []byte {
	data := binary.BigEndian.AppendUint32([]byte{0}, id)
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			data = binary.AppendVarint(data, int64(part))
		case string:
			data = append(binary.AppendVarint(data, int64(len(part))), part...)
		case []byte:
			data = append(data, part...)
		default:
			data, _ = binary.Append(data, binary.LittleEndian, part)
		}
	}
	return data
}

var registeredCases = []struct {
	message []byte
	want    string
}{
	{
		framed(1, 7, 1, "tony", float32(4.7), 1772323200000, 1, 1529507596945104, 20513, "\x01\xc2"),
		"put at=2026-03-01T00:00:00Z day=2026-03-01 id#7 local=2018-06-20T15:13:16.945104 n#4.5 stars#4.7 who=tony",
	},
	{framed(3, "7"), "put doctor.npi=7"},
	{framed(4, "MSH|"), "put MSH|"},
	{framed(5, []byte(`{"t":20513}`)), "put t=2026-03-01"},
	{framed(10, 12345678901234567890.0), "put id#1.2345678901234567e+19"},
	{framed(11, []byte("0123456789abcdef"), 1), "put id=30313233-3435-3637-3839-616263646566 is=bad"},
	{framed(6, 0), "malformed"},
	{framed(1, 7), "malformed"},
	{framed(3, "7", "more"), "malformed"},
	{framed(99, 0), "malformed"},
}

func TestRegistered(t *testing.T) {
	d, fake := registry(t)
	for _, c := range registeredCases {
		if got := gist(d.Value(t.Context(), &kgo.Record{Value: c.message})); got != c.want {
			t.Errorf("%q\n gave %s\n want %s", c.message, got, c.want)
		}
	}
	doctor, _ := fake.GetSchema("2", 1)
	guid, err := hex.DecodeString("01" + strings.ReplaceAll(doctor.GUID, "-", ""))
	must(t, err)
	m := &kgo.Record{Value: []byte("\x027"), Headers: []kgo.RecordHeader{{Key: "__value_schema_id", Value: guid}}}
	if got := gist(d.Value(t.Context(), m)); got != "put npi=7" {
		t.Errorf("a GUID in the header gave %s", got)
	}
}

func TestOnlyTheRegistrysOwnWordRefusesAMessage(t *testing.T) {
	d, fake := registry(t)
	m := &kgo.Record{Key: framed(2, "7"), Value: framed(2, "7")}
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusUnauthorized, http.StatusNotFound, http.StatusTooManyRequests} {
		fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(status); return true })
		_, keyErr := d.Key(t.Context(), m)
		if got := gist(d.Value(t.Context(), m)); got != "outage" || keyErr == nil {
			t.Errorf("the status %d gave %s, and for the key %v", status, got, keyErr)
		}
		fake.ClearInterceptors()
	}
	if got := gist(d.Value(t.Context(), m)); got != "put npi=7" {
		t.Errorf("after the outage: %s", got)
	}
}

func TestAKeyHasOneNameHoweverItIsWritten(t *testing.T) {
	d, _ := registry(t)
	name := func(key []byte) string {
		k, err := d.Key(t.Context(), &kgo.Record{Key: key})
		must(t, err)
		return k.Name
	}
	avro, long := name(framed(2, "7")), binary.BigEndian.AppendUint64(nil, 7)
	if avro == "" || name([]byte(`{"npi":"7"}`)) != avro || name([]byte(connect("", `{"npi":"7"}`))) != avro || name(framed(2, "8")) == avro {
		t.Errorf("the keys do not agree on %q", avro)
	}
	if name(nil) != "" || name(long) != string(long) || name([]byte("Patient/7")) != "Patient/7" {
		t.Error("a key with no columns does not stand for itself")
	}
}

func TestCostlyMessagesAreRefusedCheaply(t *testing.T) {
	d, _ := registry(t)
	for name, message := range map[string][]byte{
		"a billion nulls":  framed(7, 1_000_000_000, 0),
		"deep Avro":        framed(8, bytes.Repeat([]byte{2}, 1<<20), 0),
		"a million zeros":  framed(9, 1<<20, make([]byte, 1<<20), 0),
		"the same in JSON": []byte(`{"all":[` + strings.Repeat("0,", 1<<20) + `0]}`),
		"a large schema":   []byte(connect(strings.Repeat("{},", 1<<20)+"{}", "{}")),
		"over 16 MiB":      make([]byte, schemas.MaxMessageBytes+1),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := d.Value(t.Context(), &kgo.Record{Value: message})
		runtime.ReadMemStats(&after)
		if taken := (after.TotalAlloc - before.TotalAlloc) >> 20; !payload.IsRefusal(err) || taken > 64 {
			t.Errorf("%s took %d MiB and gave %v", name, taken, err)
		}
	}
}

// FuzzMessage holds that every message gives a change or a refusal, and that a row can be written as JSON.
func FuzzMessage(f *testing.F) {
	for message := range jsonCases {
		f.Add([]byte(message))
	}
	for _, c := range registeredCases {
		f.Add(c.message)
	}
	d, _ := registry(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > 4 && (data[0] == 1 || data[0] == 0 && binary.BigEndian.Uint32(data[1:]) > 99) {
			t.Skip("each new id would cost a request")
		}
		m := &kgo.Record{Key: data, Value: data}
		_, keyErr := d.Key(t.Context(), m)
		change, err := d.Value(t.Context(), m)
		if keyErr != nil || gist(change, err) == "outage" {
			t.Fatal(keyErr, err)
		}
		if _, err := change.Row.JSON(); err != nil && data[0] != 0 { // only Avro can hold text that is not UTF-8
			t.Fatal(err)
		}
	})
}
