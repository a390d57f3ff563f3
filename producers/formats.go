package producers

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/credence-health/credence/schemas"
)

type format int

const (
	formatUnknown format = iota
	formatJSON
	formatLines // JSON whose name promises a value a line
	formatTable
	formatHL7
)

// ending returns a file's extension in lower case, looking past .gz and past the mark of a rotation.
func ending(name string) string {
	name, _ = cutRotation(name)
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

func formatByName(name string) format {
	switch ending(name) {
	case ".json":
		return formatJSON
	case ".jsonl", ".ndjson":
		return formatLines
	case ".csv", ".tsv", ".tab", ".xlsx", ".xlsm":
		return formatTable
	case ".hl7", ".er7":
		return formatHL7
	}
	return formatUnknown
}

// What files of other kinds than text start with.
const (
	gzipMagic = "\x1f\x8b"
	zipMagic  = "PK\x03\x04"
)

// A foreign format is one that Credence recognises only to say that it cannot read it.
type foreign struct {
	start   *regexp.Regexp
	refusal string
}

var (
	fhirXML = regexp.MustCompile(`^\s*<(?s:.*?)xmlns(:\w+)?\s*=\s*["']http://hl7.org/fhir["']`)

	foreignTexts = []foreign{
		{fhirXML, "FHIR XML cannot be read: export the resources as JSON or NDJSON, as with _format=json"},
		{regexp.MustCompile(`^\s*<(?s:.*?)urn:hl7-org:v2xml`), "HL7 v2 in XML cannot be read: export the messages in the usual form, with | between fields"},
		{regexp.MustCompile(`(?i)^\s*<(!doctype html|html|table)\b`), "HTML cannot be read: if it is an export, save it as CSV; if it is a download's error page, fetch the file again"},
		{regexp.MustCompile(`^\s*<(\?xml|!--|[\w:]+[^>]*>\s*<)`), "XML cannot be read: export the data as JSON, CSV or xlsx"},
	}
	foreignBinaries = []struct{ magic, refusal string }{
		{"\xd0\xcf\x11\xe0", "an .xls or password-protected workbook cannot be read: save it as .xlsx or CSV"},
		{"%PDF-", "a PDF cannot be read: export the data as CSV or xlsx"},
		{"PAR1\x15", "Parquet cannot be read: export the data as CSV or JSON Lines"},
		{"Obj\x01", "Avro cannot be read: export the data as JSON Lines"},
		{"SQLite format 3", "an SQLite database cannot be read: export its table as CSV"},
		{"\x28\xb5\x2f\xfd", "zstd cannot be read: unpack the file, or pack it with gzip"},
		{"\xfd7zXZ", "xz cannot be read: unpack the file, or pack it with gzip"},
		{"BZh91AY", "bzip2 cannot be read: unpack the file, or pack it with gzip"},
		{"7z\xbc\xaf", "a 7z archive cannot be read: unpack it"},
	}
)

// magicBytes is enough to tell any of the binary formats.
const magicBytes = 16

func foreignBinary(start []byte) *schemas.InvalidError {
	for _, f := range foreignBinaries {
		if bytes.HasPrefix(start, []byte(f.magic)) {
			return malformed(f.refusal)
		}
	}
	return nil
}

func foreignText(head []byte) *schemas.InvalidError {
	for _, f := range foreignTexts {
		if f.start.Match(head) {
			return malformed(f.refusal)
		}
	}
	return nil
}
