package state

import (
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A store takes the FHIR of one server, since ids are read without their base URL. Each load
// claims its server in the journal, ahead of its resources, and the first claim wins. Once
// all that server's loads are undone, another can be claimed for what is published from then on.
//
// A rebuild reads the partitions in another order, and could let another claim win. So on
// Kafka the winner is also recorded on the topic of orders, which a rebuild reads first.

// A ServerClaim says that a load has resources from a FHIR server.
type ServerClaim struct {
	Base string `json:"base"`
	Load string `json:"load,omitzero"` // its id; a claim with none is never given up
	// Millis is when a resource was published. In a record it is when the store began to take that server's.
	Millis int64 `json:"since"`
}

// An Admission is the fate of a [ServerClaim].
type Admission int

// The fates.
const (
	Admitted  Admission = iota
	Unclaimed           // it will be admitted if [Batch.ClaimServer] gets there first
	Refused
)

// fhirServer is the one whose resources the store takes.
type fhirServer struct {
	base    string
	since   int64 // in milliseconds; 0 for a store's first server
	holders map[schemas.LoadKey]holder
}

// A holder is a load that has resources of the server. Key 0 stands for all that cannot be undone.
type holder struct {
	id       string
	recorded bool
}

// AdmitsServer judges a claim.
func (s *State) AdmitsServer(c ServerClaim) Admission {
	if c.Base != s.server.base {
		if since, vacant := s.serverVacant(); vacant && c.Millis >= since {
			return Unclaimed
		}
		return Refused
	}
	_, holds := s.server.holders[schemas.Load{ID: c.Load}.Key()]
	_, forGood := s.server.holders[0]
	switch {
	case c.Millis < s.server.since:
		return Refused
	case holds || forGood:
		return Admitted
	}
	return Unclaimed
}

// serverVacant reports whether all the server's loads are undone, and since when.
func (s *State) serverVacant() (since int64, vacant bool) {
	for key := range s.server.holders {
		at, undone := s.loads.undone[key]
		if !undone {
			return 0, false
		}
		since = max(since, at, s.server.since+1)
	}
	return since, true
}

// UnrecordedServer returns the record that a rebuild would lack to know the server, if it would.
func (s *State) UnrecordedServer() (record ServerClaim, lacking bool) {
	for key, h := range s.server.holders {
		if _, undone := s.loads.undone[key]; undone {
			continue
		}
		if h.recorded {
			return record, false
		}
		record, lacking = ServerClaim{s.server.base, h.id, s.server.since}, true
	}
	return record, lacking
}

// ClaimServer adds a claim. Whether it has won shows once the entry is applied.
func (b *Batch) ClaimServer(c ServerClaim) { b.serverClaim(factServerClaim, c, false) }

// RecordServer adds a record from [State.UnrecordedServer] that is on the topic of orders.
func (b *Batch) RecordServer(record ServerClaim) { b.serverClaim(factServer, record, true) }

func (b *Batch) serverClaim(kind fact, c ServerClaim, recorded bool) {
	w := b.begin()
	w.Text(c.Base)
	w.Text(c.Load)
	w.Int(c.Millis)
	w.Bool(recorded)
	b.end(kind)
}

func (s *State) applyServer(kind fact, r *pack.Reader) {
	c, recorded := ServerClaim{r.Keep(), r.Keep(), r.Int()}, r.Bool()
	server := &s.server
	switch {
	case kind == factServerClaim && s.AdmitsServer(c) != Unclaimed:
		return
	case kind == factServerClaim && c.Base != server.base:
		since, _ := s.serverVacant()
		*server = fhirServer{c.Base, since, map[schemas.LoadKey]holder{}}
	case kind == factServer && server.yieldsTo(c):
		*server = fhirServer{c.Base, c.Millis, map[schemas.LoadKey]holder{}}
	case kind == factServer && (c.Base != server.base || c.Millis != server.since):
		return
	}
	server.holders[schemas.Load{ID: c.Load}.Key()] = holder{c.Load, recorded}
}

// yieldsTo reports whether a record is of a later server. Two can be for the same time
// only if the journal has lost a claim, and then the one that was recorded first stands.
func (f *fhirServer) yieldsTo(record ServerClaim) bool {
	if record.Millis != f.since || record.Base == f.base {
		return record.Millis > f.since
	}
	for _, h := range f.holders {
		if h.recorded {
			return false
		}
	}
	return true
}

// keepServer is for a load that is past undoing. If it has a claim, no other is needed again.
func (s *State) keepServer(load schemas.LoadKey) {
	_, holds := s.server.holders[load]
	if _, undone := s.loads.undone[load]; holds && !undone {
		s.server.holders = map[schemas.LoadKey]holder{0: {recorded: s.server.holders[0].recorded}}
	}
}

func (f *fhirServer) save(b *Batch) {
	for _, h := range f.holders {
		b.serverClaim(factServer, ServerClaim{f.base, h.id, f.since}, h.recorded)
	}
}
