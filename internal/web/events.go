package web

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A receipt says what became of a body.
type receipt struct {
	Load          string         `json:"load,omitzero"` // its id, if anything was taken
	Taken         int            `json:"taken"`
	Refused       int            `json:"refused"`
	Refusals      []refusal      `json:"refusals"`
	Skipped       map[string]int `json:"skipped,omitempty"`
	UnmappedWords map[string]int `json:"unmapped_words,omitempty"`
	Notices       []string       `json:"notices,omitempty"`

	// Superseded counts those of the events taken that lost to another version.
	Superseded      int   `json:"superseded,omitzero"`
	SupersededLines []int `json:"superseded_lines,omitempty"`
	// Uncompared says that the workers were behind, so that more may be superseded.
	Uncompared bool `json:"uncompared,omitzero"`
}

type refusal struct {
	Line   int           `json:"line"`
	Cause  schemas.Cause `json:"cause"`
	Detail string        `json:"detail"`
}

// maxListed bounds each list in the receipt of one body.
const maxListed = 1000

// origin names a body in refusals. Others read those, so it holds nothing of the client's.
const origin = "POST /v1/events"

func (r *receipt) refuse(item producers.Item) {
	if r.Refused++; r.Refused <= maxListed {
		r.Refusals = append(r.Refusals, refusal{item.Origin.Line, item.Err.Cause, asParameters(item.Err.Detail)})
	}
}

func (r *receipt) supersede(origin *producers.Origin) {
	if r.Superseded++; origin != nil && len(r.SupersededLines) < maxListed {
		r.SupersededLines = append(r.SupersededLines, origin.Line)
	}
}

func (r *receipt) notice(text string) {
	if len(r.Notices) < maxListed {
		r.Notices = append(r.Notices, asParameters(text))
	}
}

func (r *receipt) close(s producers.Summary) {
	for _, n := range s.Read {
		r.Taken += n
	}
	r.Taken -= r.Refused - s.Refused // read, and then refused by the broker
	r.Skipped, r.UnmappedWords = s.Skipped, s.UnmappedWords
	if r.Superseded > 0 {
		slices.Sort(r.SupersededLines)
		r.Notices = append(r.Notices, "a superseded event lost to another version, and changed nothing. "+consumers.SupersededRemedy)
	}
}

func (s *Server) postEvents(ctx context.Context, c *call) (any, error) {
	reader, err := c.reader(s.settings.Reading)
	if err != nil {
		return nil, err
	}
	var taken *receipt
	err = s.withBody(ctx, c, func(body []byte) (err error) {
		if len(body) == 0 {
			return badRequest("the body is empty")
		}
		load := schemas.NewLoad(cmp.Or(c.query.Get(loadName), origin), c.caller.Name)
		taken, err = s.ingest(ctx, reader, load, func(ctx context.Context, out *receipt) error {
			return s.backend.take(ctx, load, reader.Stream(ctx, origin, bytes.NewReader(body)), out.refuse, out)
		})
		return err
	})
	return taken, err
}

// withBody hands use the whole body, decompressed, once the caller's quota has room for it and for reading it.
func (s *Server) withBody(ctx context.Context, c *call, use func(body []byte) error) error {
	size := s.maxBody
	if c.r.ContentLength > size {
		return tooLarge(size)
	} else if c.r.ContentLength >= 0 {
		size = c.r.ContentLength
	}
	releaseMemory, err := s.await(ctx, c, s.quotas.uploads, size)
	if err != nil {
		return err
	}
	defer releaseMemory()
	body, err := s.readBody(c, s.maxBody)
	if err != nil {
		return err
	}
	releaseTurn, err := s.await(ctx, c, s.quotas.parsing, 1)
	if err != nil {
		return err
	}
	defer releaseTurn()
	if body, err = inflate(body, s.maxBody); err != nil {
		return err
	}
	return use(body)
}

// ingest makes the receipt for a load, of which take stores what the reader yields.
func (s *Server) ingest(ctx context.Context, reader *producers.Reader, load schemas.Load, take func(context.Context, *receipt) error) (*receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, ingestTimeout)
	defer cancel()
	out := new(receipt)
	reader.Durable, reader.Notice = true, out.notice
	reader.AdmitServer = func(base string) error { return s.backend.AdmitServer(ctx, load, base) }
	if err := take(ctx, out); err != nil {
		return nil, err
	}
	if out.close(reader.Summary()); out.Taken > 0 {
		out.Load = load.ID
	}
	if out.Taken == 0 && out.Refused > 0 {
		p := problemf(http.StatusUnprocessableEntity, "nothing was taken: %s", out.Refusals[0].Detail)
		p.Receipt = out
		return nil, p
	}
	return out, nil
}

// loadName is the parameter that names a body in the list of loads.
const loadName = "name"

// reader has the site's options, as far as the query gives no others. An unknown parameter is refused, since
// reading on without a mistyped one could store wrong data for good.
func (c *call) reader(site producers.Options) (*producers.Reader, error) {
	if coding := strings.ToLower(c.r.Header.Get("Content-Encoding")); coding != "" && coding != "gzip" && coding != "identity" {
		return nil, problemf(http.StatusUnsupportedMediaType, "Content-Encoding must be gzip, or left out")
	}
	o, sharedIDs := site, strconv.FormatBool(site.SharedIDs)
	o.Map, o.Words = map[string]string{}, map[string]string{}
	single := map[string]*string{
		"type": &o.Type, "preset": &o.Preset, "timezone": &o.Timezone, "date-order": &o.DateOrder, "dated": &o.Dated, "encoding": &o.Encoding,
		"shared-ids": &sharedIDs, loadName: new(string),
	}
	pairs := map[string]map[string]string{"map": o.Map, "words": o.Words}
	lists := map[string]*[]string{"patient-authority": &o.Authorities.Patient, "staff-authority": &o.Authorities.Staff}
	for name, values := range c.query {
		if lists[name] != nil {
			*lists[name] = strings.Split(strings.Join(values, ","), ",")
			continue
		}
		if single[name] != nil && len(values) == 1 {
			*single[name] = values[0]
			continue
		}
		if pairs[name] == nil {
			return nil, badRequest("the parameters are name, type, preset, timezone, date-order, dated, encoding and shared-ids, once each, " +
				"and map, words, patient-authority and staff-authority")
		}
		for _, value := range values {
			key, meaning, ok := strings.Cut(value, "=")
			if !ok {
				return nil, badRequest("%q takes NAME=VALUE, and may be repeated", name)
			}
			pairs[name][key] = meaning
		}
	}
	inherit(o.Map, site.Map)
	inherit(o.Words, site.Words)
	var err error
	if o.SharedIDs, err = strconv.ParseBool(cmp.Or(sharedIDs, "true")); err != nil { // like a flag, it needs no value
		return nil, badRequest("shared-ids must be true or false")
	}
	reader, err := producers.NewReader(o)
	if err != nil {
		return nil, badRequest("%s", asParameters(err.Error()))
	}
	return reader, nil
}

// inherit adds the site's pairs that the query has not given in some letter case.
func inherit(given, site map[string]string) {
	keys := slices.Collect(maps.Keys(given))
	for key, value := range site {
		if !slices.ContainsFunc(keys, func(k string) bool { return strings.EqualFold(k, key) }) {
			given[key] = value
		}
	}
}

var readerFlag = regexp.MustCompile(`--(type|preset|timezone|date-order|dated|encoding|shared-ids|map|words|patient-authority|staff-authority)\b`)

// asParameters turns advice about the command's flags into advice about the query.
func asParameters(text string) string { return readerFlag.ReplaceAllString(text, "?$1") }
