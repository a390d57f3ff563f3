package web

import (
	"bytes"
	"strings"

	"github.com/credence-health/credence/internal/sheet"
)

// A table is a page of a list that can also be sent as CSV.
type table interface {
	// rows returns a header and a row for each item, and the cursor of the next page.
	rows() (rows [][]string, next string)
}

func (c *call) wantsCSV() bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(c.r.Header.Get("Accept"))), "text/csv")
}

// replyCSV gives the next page in a Link header, since the body has no place for it.
func (s *Server) replyCSV(c *call, t table) error {
	rows, next := t.rows()
	for _, row := range rows {
		for i, cell := range row {
			row[i] = sheet.Inert(strings.ToValidUTF8(cell, "\uFFFD"))
		}
	}
	var text bytes.Buffer
	if err := sheet.NewWriter(&text).WriteAll(rows); err != nil {
		return err
	}
	if next != "" {
		c.query.Set("after", next)
		c.w.Header().Set("Link", "<?"+c.query.Encode()+`>; rel="next"`)
	}
	s.allowWriting(c, text.Len())
	c.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_, _ = text.WriteTo(c.w) // the client may have gone
	return nil
}
