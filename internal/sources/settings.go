package sources

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/sources/payload"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/schemas"
)

// Options say which topics to copy. The zero value names none.
type Options struct {
	File     string   `name:"sources" placeholder:"FILE" help:"TOML file that names topics of your own to copy events from."`
	Registry Registry `embed:""`

	// Reading gives a source the time zone, the encoding and the authorities that it does not name itself.
	Reading producers.Options `kong:"-"`
}

// Registry says where the schema registry is and how to log in.
type Registry struct {
	URL          string         `name:"registry" placeholder:"URL" help:"Schema registry of those topics, such as https://registry:8081."`
	User         string         `name:"registry.user" placeholder:"NAME" help:"User of the schema registry."`
	Password     connect.Secret `name:"registry.password" secret:"" placeholder:"SECRET" help:"Password of the schema registry. Give it in the environment or a file, since other users can see a command line."`
	PasswordFile string         `name:"registry.password-file" placeholder:"FILE" help:"File that holds the password of the schema registry."`
	TLS          connect.TLS    `embed:"" prefix:"registry.tls."`
}

// client returns nil if there is no registry.
func (r Registry) client() (*sr.Client, error) {
	if r.URL == "" {
		return nil, nil
	}
	address, err := url.Parse(r.URL)
	switch {
	case err != nil, address.Host == "", address.User != nil, address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("--registry must be a URL such as https://registry:8081, with any login in --registry.user and --registry.password-file")
	case address.Scheme == "http" && r.TLS != (connect.TLS{}):
		return nil, errors.New("--registry must start with https, since --registry.tls.* is set")
	}
	config, tlsErr := connect.TLSConfig(r.TLS, "registry.tls.")
	password, err := connect.ReadSecret(r.Password, r.PasswordFile, "registry.password")
	if err := cmp.Or(tlsErr, err); err != nil {
		return nil, err
	}
	options := []sr.ClientOpt{sr.URLs(r.URL), sr.DialTLSConfig(config)}
	if r.User != "" {
		options = append(options, sr.BasicAuth(r.User, password))
	}
	return sr.NewClient(options...)
}

// An entry is one [[source]] of the file. Most keys are the flags for spreadsheets.
type entry struct {
	Topic     string                  `toml:"topic"`
	Name      string                  `toml:"name"`
	Type      string                  `toml:"type"`
	Column    string                  `toml:"column"`
	Deletions string                  `toml:"deletions"`
	Units     map[string]payload.Unit `toml:"units"`

	Map              map[string]string `toml:"map"`
	Words            map[string]any    `toml:"words"` // a meaning may be a number or a boolean
	Preset           string            `toml:"preset"`
	Timezone         string            `toml:"timezone"`
	DateOrder        string            `toml:"date-order"`
	Encoding         string            `toml:"encoding"`
	SharedIDs        bool              `toml:"shared-ids"`
	PatientAuthority []string          `toml:"patient-authority"`
	StaffAuthority   []string          `toml:"staff-authority"`
}

// The values of "deletions".
const (
	deletionsWithdraw = "withdraw"
	deletionsSkip     = "skip"
)

// A Source is a topic, with the way to read it.
type Source struct {
	Ref
	column    string // holds a whole message, or is empty
	deletions string // empty for the default
	units     map[string]payload.Unit
	registry  *sr.Client

	reading   producers.Options
	eventType schemas.Type // empty unless every message gives that one
}

// A Ref is enough of a [Source] to find out how far it has been copied.
type Ref struct {
	Name  string `json:"name"`
	Topic string `json:"topic"`
}

// Label names a source beside Credence's own topics.
func (r Ref) Label() string { return "source:" + r.Name }

// group cannot be that of any workers, since a namespace has no dot.
func (r Ref) group(namespace string) string { return namespace + ".source." + r.Name }

// Load reads the file and checks all the settings. It connects to nothing.
func (o Options) Load(namespace string) ([]Source, error) {
	if o.File == "" {
		return nil, nil
	}
	registry, err := o.Registry.client()
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(o.File)
	if err != nil {
		return nil, err
	}
	var list []Source
	for i, e := range entries {
		s, err := e.source(namespace, o.Reading)
		if err == nil && slices.ContainsFunc(list, func(other Source) bool { return other.Name == s.Name }) {
			err = errors.New(`an earlier source has the same name, which is its topic by default: give each a "name" of its own`)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: source %d: %w", o.File, i+1, err)
		}
		s.registry = registry
		list = append(list, s)
	}
	return list, nil
}

func readEntries(path string) ([]entry, error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	}
	if err != nil {
		return nil, fmt.Errorf("--sources: %w", err)
	}
	var file struct {
		Sources []entry `toml:"source"`
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("%s:%d: unknown key %q: docs/sources.md lists those of a [[source]]", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := bad.Position()
		return nil, fmt.Errorf("%s:%d:%d: %w", path, line, column, err)
	}
	if err == nil && len(file.Sources) == 0 {
		err = errors.New("it has no [[source]]")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file.Sources, nil
}

// kafkaName is what Kafka allows for a topic.
var kafkaName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func (e entry) source(namespace string, site producers.Options) (Source, error) {
	s := Source{Ref: Ref{cmp.Or(e.Name, e.Topic), e.Topic}, column: e.Column, deletions: e.Deletions, units: e.Units, reading: e.reading(site)}
	isOurs := func(t schemas.Topic) bool { return t.In(namespace) == e.Topic }
	switch {
	case !kafkaName.MatchString(s.Topic), !kafkaName.MatchString(s.Name):
		return s, errors.New(`"topic" is required, and like "name" may hold only letters, digits, dots, - and _`)
	case slices.ContainsFunc(append(schemas.Topics(), connect.LedgerTopics()...), isOurs):
		return s, errors.New("its topic is one of Credence's own")
	case e.Deletions != "" && e.Deletions != deletionsWithdraw && e.Deletions != deletionsSkip:
		return s, fmt.Errorf(`"deletions" must be %q or %q`, deletionsWithdraw, deletionsSkip)
	}
	switch format := strings.ToLower(e.Type); format {
	case "hl7", "atna":
		s.deletions = deletionsSkip // a message may give any number of events, and is no row
	case "fhir":
		s.eventType = schemas.TypeFHIR
	case "":
	default:
		var err error
		if s.eventType, err = schemas.ParseType(strings.ReplaceAll(format, "-", "_")); err != nil {
			return s, fmt.Errorf("%w; or hl7, atna or fhir", err)
		}
		s.reading.Type = format
	}
	if e.Column != "" {
		s.deletions = deletionsSkip // an outbox deletes what it has sent
	}
	switch {
	case e.Deletions == deletionsWithdraw && s.deletions == deletionsSkip:
		return s, errors.New(`a deletion cannot withdraw HL7 v2, ATNA or the message in a "column"`)
	case !s.holdsRows() && (len(e.Map)+len(e.Words) > 0 || e.Preset != ""):
		return s, errors.New(`"map", "words" and "preset" are for rows: set "type" to their type of event, and no "column"`)
	}
	_, err := producers.NewReader(s.reading)
	return s, err
}

func (e entry) reading(site producers.Options) producers.Options {
	o := producers.Options{
		Map: e.Map, Words: map[string]string{}, Preset: e.Preset, DateOrder: e.DateOrder, SharedIDs: e.SharedIDs || site.SharedIDs,
		Timezone: cmp.Or(e.Timezone, site.Timezone), Encoding: cmp.Or(e.Encoding, site.Encoding),
		Authorities: hl7.Authorities{Patient: e.PatientAuthority, Staff: e.StaffAuthority},
	}
	for word, meaning := range e.Words {
		o.Words[word] = fmt.Sprint(meaning)
	}
	if e.PatientAuthority == nil {
		o.Authorities.Patient = site.Authorities.Patient
	}
	if e.StaffAuthority == nil {
		o.Authorities.Staff = site.Authorities.Staff
	}
	return o
}

// holdsRows reports whether an object is read as a spreadsheet's row is, and not as JSON.
func (s Source) holdsRows() bool { return s.reading.Type != "" && s.column == "" }

// withdraws reports whether deleting a row takes back its event of some type. By default it
// leaves an access: a log is purged as a matter of course, and the reads have happened all the same.
func (s Source) withdraws(t schemas.Type) bool {
	return s.deletions == deletionsWithdraw || s.deletions == "" && t != schemas.TypeAccess
}

// indexed reports whether the source needs a row index. FHIR does not, since its key is the resource's id.
func (s Source) indexed() bool { return s.withdraws(s.eventType) && s.eventType != schemas.TypeFHIR }
