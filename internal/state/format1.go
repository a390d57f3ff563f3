package state

import (
	"math"
	"slices"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// This file reads the facts, sections and receipts that only format 1 has. The
// next checkpoint then has none of them.
//
// Each version that had won goes on winning, as an inherited one. Format 1 did
// not keep ids in one Unicode form, so they are cleaned here.

const (
	format1Evidence fact = iota + 1
	format1Alias
	format1Record
	format1Access
	format1Command

	format1Pieces    section = 4
	format1Records   section = 8
	format1Questions section = 9

	format1CommandReceipt subject = 3
	format1RequestReceipt subject = 4
)

func readID(r *pack.Reader) string { return schemas.CleanID(r.Text()) }

func (s *State) applyFormat1(kind fact, r *pack.Reader) {
	switch kind {
	case format1Evidence:
		kind, id, p := r.Byte(), readID(r), readFormat1Piece(r)
		s.agents.arriveFor(readID(r), readID(r), kind, id, p)
	case format1Alias:
		s.putFormat1Alias(r)
	case format1Record:
		patient, id, stamp := readID(r), readID(r), versions.ReadStamp(r)
		v := recordVersion{Content: s.records.readContent(r), First: stamp, Inherited: true}
		s.records.arrive(arrivingRecord{patient: patient, id: id, version: v}, s.entries)
	case format1Access:
		a := s.audits.readAccess(r)
		a.Doctor, a.Patient = schemas.CleanID(a.Doctor), schemas.CleanID(a.Patient)
		s.audits.history.Put(a, schemas.Stamp{})
	case format1Command:
		e, v := readFormat1Command(r)
		s.audits.publishCommand(e.Patient, v, s.entries)
	}
}

// readFormat1Piece makes up a stamp by which, as then, the worse wins a tie.
func readFormat1Piece(r *pack.Reader) piece {
	p := piece{micros: r.Int(), vote: assessment.Vote(r.Uint()), inherited: true}
	p.recorded, p.first.Offset = versions.At(time.UnixMicro(p.micros)).Micros, int64(math.MaxUint16-p.vote)
	return p
}

// putFormat1Alias lets the greater list of ids win a tie, as it did then.
func (s *State) putFormat1Alias(r *pack.Reader) {
	e := &schemas.Alias{Kind: kindOf(r.Byte()), ID: schemas.CleanID(r.Keep()), Time: r.Time(), Withdrawn: r.Bool(), SameAs: r.Texts(nil)}
	l, v := s.agents.link(linkKey{kind: e.Kind, id: e.ID}), aliasVersionOf(e, schemas.Stamp{})
	if len(l.versions) > 0 && l.versions[0].Made == v.Made {
		if slices.Compare(v.Content.sameAs(), l.versions[0].Content.sameAs()) <= 0 {
			return
		}
		l.versions = nil
	}
	v.Inherited = true
	s.agents.addAliasVersion(l, v)
}

func readFormat1Command(r *pack.Reader) (*schemas.AuditCommand, commandVersion) {
	stamp := versions.ReadStamp(r)
	e := readCommand(r, readID(r))
	return e, commandVersion{Content: packCommand(e), First: stamp, Inherited: true}
}

// confirmFormat1 takes a receipt that stands for all of a question's results.
func (as *audits) confirmFormat1(r Receipt) {
	switch r.subject {
	case format1CommandReceipt:
		key := commandKey(r.first, schemas.CleanID(r.second))
		as.confirm(Receipt{subjectAudit, key.patient, key.digest, r.said})
		as.confirm(Receipt{subjectAdvice, key.patient, key.digest, r.said})
	case format1RequestReceipt: // a request was forgotten once it was answered
		key := requestKey(r.first, r.second)
		if q := as.questions[key]; q != nil && q.asked == r.said.question {
			q.request = nil
			delete(as.questions, key)
		}
	}
}

func (s *State) loadFormat1(kind section, r *pack.Reader) {
	switch rs := s.records; kind {
	case format1Pieces:
		n, kind, id, p := readNumbered(r, s.loading.agents), r.Byte(), readID(r), readFormat1Piece(r)
		if p.matched = r.Bool(); r.Err() == nil {
			s.agents.arrive(arrivingPiece{n, kind, id, p})
		}
	case format1Records:
		if n, ok := rs.loadHead(r, s.loading.patients); ok && r.Bool() {
			rs.add(n, recordVersion{First: versions.ReadStamp(r), Content: rs.loadContent(r), Inherited: true})
		}
	case format1Questions:
		s.audits.loadFormat1Question(r)
	default:
		r.Fail()
	}
}

func (as *audits) loadFormat1Question(r *pack.Reader) {
	var q *question
	var stamp schemas.Stamp
	if isCommand := r.Bool(); isCommand {
		e, v := readFormat1Command(r)
		q, stamp = as.question(commandKey(e.Patient, schemas.CleanID(e.ID))), v.First
		as.addVersion(q, v)
	} else {
		q, stamp = as.readRequest(r)
	}
	as.addAsked(q, r.Hash(), stamp, 0)
	q.audit = readSaid(r)
	q.advice = q.audit
}
