package table

import (
	"strings"

	"github.com/credence-health/credence/schemas"
)

func isLicenceType(folded string) bool { return folded == "licensetype" || folded == "licencetype" }

// checkLicence refuses a row whose licence number an earlier row has under another
// type. Boards number each type from 1, so A 1234 and G 1234 are two doctors.
func (s *sheet) checkLicence(r row, c *cells) error {
	if s.layout.licenceType == 0 {
		return nil
	}
	column := s.layout.licenceType - 1
	number, series := c[keyPractitioner], fold(cellAt(r.cells, column))
	if isAbsent(number) || series == "" {
		return nil
	}
	switch first, seen := s.licenceTypes[number]; {
	case seen && first != series:
		return schemas.Refusal(schemas.CauseAmbiguous, "an earlier row has this licence number with another %q: "+
			"put the type into the number, or remove that column if both rows are about one doctor", s.layout.columnName(column))
	case s.licenceTypes == nil:
		s.licenceTypes = map[string]string{}
	}
	s.licenceTypes[strings.Clone(number)] = series
	return nil
}
