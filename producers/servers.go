package producers

import "github.com/credence-health/credence/producers/fhir"

// servers are the base URLs of FHIR that a [Reader] has met.
type servers struct {
	admitted string
	refused  string // the last that [Reader.AdmitServer] turned down
	refusal  error  // of that one
}

// checkServer lets the resources of one FHIR server through: see [fhir.Resource.Server].
func (r *Reader) checkServer(base string) error {
	s := &r.servers
	switch {
	case base == "" || base == s.admitted:
		return nil
	case s.admitted != "":
		return fhir.ErrOtherServer()
	case base == s.refused:
		return s.refusal
	case r.AdmitServer != nil:
		if err := r.AdmitServer(base); err != nil {
			s.refused, s.refusal = base, err
			return err
		}
	}
	s.admitted = base
	return nil
}
