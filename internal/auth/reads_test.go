package auth_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/ledger"
)

// buriedReads returns a log in which the readers 0 to 4 each read alice, and then 10,001 other patients.
func buriedReads(t *testing.T, store ledger.Store) auth.Reads {
	t.Helper()
	reads, others := auth.NewReads(store), slices.Repeat([]string{"bob"}, 10_001)
	for i := range 5 {
		reader := auth.Caller{ID: strconv.Itoa(i)}
		check(t, reads.Record(t.Context(), reader, auth.Clinician, auth.ReadRecords, "alice"))
		check(t, reads.Record(t.Context(), reader, auth.Officer, auth.ReadStream, others...))
	}
	return reads
}

// readersByPage follows a search to its end, and spells the readers of each page.
func readersByPage(ctx context.Context, t *testing.T, reads auth.Reads, f auth.ReadFilter, limit int) (pages []string) {
	t.Helper()
	for {
		page, next, err := reads.Page(ctx, f, limit)
		check(t, err)
		readers := ""
		for _, read := range page {
			readers += read.Reader
		}
		pages = append(pages, readers)
		if f.Before = next; next == 0 {
			return pages
		}
	}
}

func TestPagesOfReadsAreFullHoweverManyOthersCameLater(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	for _, store := range []ledger.Store{ledger.Memory(), ledger.Folder(t.TempDir())} {
		reads := buriedReads(t, store)
		for _, f := range []auth.ReadFilter{{Patient: []string{"alice"}}, {What: []auth.What{auth.ReadRecords}}} {
			if got, want := readersByPage(t.Context(), t, reads, f, 2), []string{"43", "21", "0"}; !slices.Equal(got, want) {
				t.Errorf("%+v: got the pages %q, want %q", f, got, want)
			}
		}
	}
}

// hurried is a context whose deadline is always at hand, and never passes.
type hurried struct{ context.Context }

func (hurried) Deadline() (time.Time, bool) { return time.Now().Add(10 * time.Millisecond), true }

func TestASearchOfReadsThatRunsOutOfTimeGoesOnWhereItStopped(t *testing.T) {
	pages := readersByPage(hurried{t.Context()}, t, buriedReads(t, ledger.Memory()), auth.ReadFilter{Patient: []string{"alice"}}, 100)
	if len(pages) == 1 || strings.Join(pages, "") != "43210" {
		t.Errorf("got the pages %q, want 43210 over several", pages)
	}
}
