package web

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/rs/cors"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/cdshooks"
	"github.com/credence-health/credence/schemas"
)

// CDS says which EHRs may call CDS Hooks.
type CDS struct {
	EHRs    map[string]string `name:"ehr" placeholder:"ISSUER=KEYS" help:"An EHR that may call CDS Hooks: the iss of its JWTs, and the URL or the file of its JWK Set."`
	Origins []string          `name:"origins" placeholder:"ORIGIN" help:"Origins of the EHRs that call CDS Hooks from a browser, such as https://ehr.example.org."`
}

func (o Options) validateCDS() error {
	for _, origin := range o.CDS.Origins {
		if u, err := url.Parse(origin); err != nil || !auth.IsPrivateURL(origin) || origin != u.Scheme+"://"+u.Host {
			return errors.New("--cds.origins takes a scheme and a host with no path, such as https://ehr.example.org")
		}
	}
	if len(o.CDS.EHRs) > 0 && o.BehindProxy && o.URL == "" {
		return errors.New("--cds.ehr behind a proxy needs --http.url, since an EHR addresses each JWT to the URL that it calls")
	}
	return nil
}

const hooksPath = "/cds-services"

// fromEHRPage reports a call of CDS Hooks by a page of a listed origin. Such a page may call nothing else.
func (s *Server) fromEHRPage(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path+"/", hooksPath+"/") && slices.Contains(s.options.CDS.Origins, r.Header.Get("Origin"))
}

// allowEHRs lets those pages read the answers. It also answers their preflights, which carry no JWT.
func (s *Server) allowEHRs(next http.Handler) http.Handler {
	return cors.New(cors.Options{
		AllowOriginVaryRequestFunc: func(r *http.Request, _ string) (bool, []string) { return s.fromEHRPage(r), nil },
		AllowedHeaders:             []string{"Authorization", "Content-Type", "Accept"},
		MaxAge:                     3600,
	}).Handler(next)
}

// admitEHR is [Server.admit] for CDS Hooks. An EHR acts for its clinicians.
func (s *Server) admitEHR(ctx context.Context, c *call) (err error) {
	if c.caller, err = s.ehrs.Check(ctx, c.secret, s.options.base()+c.r.URL.EscapedPath()); err != nil {
		return err
	}
	c.role = auth.Clinician
	c.quota, err = s.quotas.enter(c.caller.ID, time.Now())
	return err
}

func discoverHooks(context.Context, *call) (any, error) {
	return cdshooks.Discovery{Services: cdshooks.Services()}, nil
}

// maxHookBody leaves room for the prefetched resources and draft orders that come with a request.
const maxHookBody = 4 << 20

func (s *Server) readHook(c *call) (service cdshooks.Service, body []byte, err error) {
	service, exists := cdshooks.Find(c.r.PathValue("id"))
	if !exists {
		return service, nil, problemf(http.StatusNotFound, "there is no such service: see %s", hooksPath)
	}
	body, err = s.readBody(c, maxHookBody)
	return service, body, err
}

func (s *Server) answerHook(ctx context.Context, c *call) (any, error) {
	service, body, err := s.readHook(c)
	if err != nil {
		return nil, err
	}
	hook, err := service.Parse(body)
	if errors.Is(err, cdshooks.ErrIncomplete) {
		return nil, problemf(http.StatusPreconditionFailed, "%s", err)
	} else if err != nil {
		return nil, badRequest("%s", err)
	}
	if c.patient, c.caller.Name = hook.Patient, hook.User; hook.Lay {
		c.role = auth.Patient
		return cdshooks.Response{}, nil
	}
	seen := time.Now().UTC()
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	records, _, err := view.Records(ctx, hook.Patient, "", math.MaxInt)
	alert := cdshooks.AlertOf(records)
	if err != nil || alert.Total == 0 {
		return cdshooks.Response{}, err
	}
	card := uuid.NewString()
	offer, err := s.offer(ctx, view, offerKey(c, card), hook, alert, seen)
	chart := s.options.base() + "/#/record?" + url.Values{"patient": {hook.Patient}}.Encode()
	return cdshooks.Response{Cards: []cdshooks.Card{alert.Card(card, chart, offer)}}, err
}

// offerLifetime is how long after a card its feedback can confirm. Some EHRs send feedback in batches.
const offerLifetime = 24 * time.Hour

// offerKey names the EHR too, so that no other can answer its card.
func offerKey(c *call, card string) string {
	return "card " + strings.ToLower(card) + " " + c.caller.ID
}

// offer keeps what the user may confirm of a card's entries. It returns nil if that is nothing.
func (s *Server) offer(ctx context.Context, view *consumers.View, key string, hook cdshooks.Call, alert cdshooks.Alert, seen time.Time) (*cdshooks.Offer, error) {
	if hook.Practitioner == "" {
		return nil, nil
	}
	var listed []*schemas.Confirmation
	for _, e := range alert.Listed {
		listed = append(listed, &schemas.Confirmation{Time: seen, Patient: e.Record.Patient, Record: e.Record.ID, Field: e.Field.Name, Practitioner: hook.Practitioner})
	}
	allowed, err := thoseThatCount(ctx, view, listed)
	if err != nil || len(allowed) == 0 {
		return nil, err
	}
	offer := &cdshooks.Offer{User: hook.User, Suggestion: uuid.NewString(), Confirmations: allowed}
	text, err := encode(offer)
	if err == nil {
		_, err = s.settings.Memos.Put(ctx, key, text, offerLifetime)
	}
	return offer, err
}

func thoseThatCount(ctx context.Context, view *consumers.View, confirmations []*schemas.Confirmation) (counting []*schemas.Confirmation, err error) {
	refusals, err := view.Confirmable(ctx, confirmations...)
	for i, refusal := range refusals {
		if refusal == nil {
			counting = append(counting, confirmations[i])
		}
	}
	return counting, err
}

// A feedbackReceipt counts the fields that feedback has confirmed.
type feedbackReceipt struct {
	Confirmed int `json:"confirmed"`
}

// takeFeedback passes over a card that it does not know, as it must over one that offered nothing.
func (s *Server) takeFeedback(ctx context.Context, c *call) (any, error) {
	_, body, err := s.readHook(c)
	if err != nil {
		return nil, err
	}
	all, err := cdshooks.ParseFeedback(body)
	if err != nil {
		return nil, badRequest("%s", err)
	}
	var out feedbackReceipt
	for _, feedback := range all {
		text, err := s.settings.Memos.Get(ctx, offerKey(c, feedback.Card))
		if err != nil {
			return nil, err
		}
		var offer cdshooks.Offer
		if json.Unmarshal(text, &offer) != nil || !feedback.Takes(&offer) {
			continue
		}
		confirmed, err := s.takeOffer(ctx, c.caller, &offer)
		if out.Confirmed += confirmed; err != nil {
			return nil, err
		}
	}
	return out, nil
}

// takeOffer checks again, since a record may have changed or been erased after its card.
func (s *Server) takeOffer(ctx context.Context, ehr auth.Caller, offer *cdshooks.Offer) (confirmed int, err error) {
	view, err := s.backend.View(ctx)
	if err != nil {
		return 0, err
	}
	counting, err := thoseThatCount(ctx, view, offer.Confirmations)
	if err != nil || len(counting) == 0 {
		return 0, err
	}
	if err := s.storeConfirmations(ctx, s.loads.For("CDS Hooks feedback", ehr.Name), counting...); err != nil {
		return 0, err
	}
	return len(counting), s.reads.Record(ctx, auth.Caller{ID: ehr.ID, Name: offer.User}, auth.Clinician, auth.ReadConfirmation, counting[0].Patient)
}
