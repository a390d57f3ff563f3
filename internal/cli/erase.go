package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/admin"
	"github.com/credence-health/credence/schemas"
)

type eraseCommand struct {
	Patient string             `once:"" placeholder:"ID" help:"Any of the patient's ids."`
	Logs    schemas.LogsChoice `once:"" placeholder:"CHOICE" help:"keep or erase the accesses to their data. That is a legal choice, so it has no default."`
	Yes     bool               `once:"" short:"y" help:"Do not ask first."`
}

func (*eraseCommand) Help() string {
	return `Takes the patient's records, FHIR resources and audit commands under all their ids, for good. It shows what would go and asks first. The receipt on standard output says what is gone, and what still holds copies until when.

	credence erase --data DIR --patient zoe --logs keep`
}

func (c *eraseCommand) Run(ctx context.Context, app *app) error {
	patient, err := patientFlag(c.Patient)
	if err != nil {
		return err
	}
	if c.Logs != schemas.KeepLogs && c.Logs != schemas.EraseLogs {
		return usagef("say whether the accesses to the patient's data go too: --logs keep or --logs erase")
	}
	return app.asAdmin(ctx, func(operator admin.Admin) error {
		preview, err := operator.Preview(ctx, patient, c.Logs)
		if err != nil {
			return err
		}
		s := app.screenOn(app.Stderr)
		s.erasure(preview)
		switch err := s.Flush(); {
		case err != nil:
			return err
		case len(preview.Holds) > 0:
			return fmt.Errorf("%w, with credence hold --release", consumers.ErrHeld)
		case !c.Yes && !app.confirm("Erase the patient? This cannot be undone."):
			return errors.New("nothing was erased: answer yes, or pass --yes")
		}
		receipt, err := operator.Erase(ctx, patient, c.Logs)
		if err != nil {
			return err
		}
		if !app.wantsTable() {
			return app.printJSON(receipt)
		}
		s = app.screen()
		s.line("")
		s.erasure(receipt)
		s.remainders(receipt.Remains)
		return s.Flush()
	})
}

func (s *screen) erasure(r admin.Receipt) {
	goes, stays := "Erased", "Kept"
	switch r.State {
	case admin.Preview:
		goes, stays = "Would erase", "Would keep"
	case admin.Ordered:
		goes, stays = "Will erase", "Will keep"
		s.fact("Ordered", "The workers have not carried it out yet, and are bound to: see credence status.")
	case admin.Erased, admin.Swept:
	}
	s.fact("Patient", strings.Join(quoted(r.IDs), ", "))
	for _, h := range r.Holds {
		s.fact("Hold", describeHold(h))
	}
	if r.Erased == (admin.Counts{}) && r.Kept == (admin.Counts{}) {
		s.fact("Warning", "Credence has no record, access or audit command under this id. Ids are case-sensitive.")
		return
	}
	s.fact(goes, patientData(r.Erased))
	if r.Kept != (admin.Counts{}) {
		s.fact(stays, patientData(r.Kept))
	}
}

func patientData(c admin.Counts) string {
	return fmt.Sprintf("%s, %s and %s", counted(c.Records, "record"), counted(c.Accesses, "access"), countedWith(c.Questions, "audit command", "or request", "or requests"))
}

func (s *screen) remainders(list []admin.Remainder) {
	label := "Remains"
	for _, r := range list {
		by := ""
		if !r.By.IsZero() {
			by = ", by " + r.By.Format(loadTime)
		}
		s.fact(label, fmt.Sprintf("%s may hold %s until %s%s.", r.Where, r.What, r.Until, by))
		label = ""
	}
}
