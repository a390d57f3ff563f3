package consumers

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/connect/redisconn"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/producers/fhir"
)

type (
	// Model holds every setting that affects a result.
	Model = state.Model
	// Kafka says where the brokers are and how to reach them.
	Kafka = connect.Kafka
	// Redis says where the store is and how to log in.
	Redis = redisconn.Redis
	// Secret is text that never prints.
	Secret = connect.Secret
)

// DefaultModel returns the model with every setting at its default.
func DefaultModel() *Model {
	return &Model{Reliability: assessment.DefaultParams(), Audit: auditrec.DefaultParams(), FHIR: fhir.DefaultOptions()}
}

// Settings are what both drivers need. The zero value is ready to use.
type Settings struct {
	Model   *Model                // nil for [DefaultModel]
	Now     time.Time             // fixes the clock that evidence ages by; zero for the real one
	Retain  Retention             // by default nothing expires
	Log     *slog.Logger          // nil logs nothing
	Metrics prometheus.Registerer // nil exports none
	// SharedIDs says that all FHIR servers have one set of ids. Without it a store takes one server's resources alone.
	SharedIDs bool
}

// complete fills in the defaults and validates.
func (s Settings) complete() (Settings, error) {
	if s.Model == nil {
		s.Model = DefaultModel()
	}
	if s.Log == nil {
		s.Log = slog.New(slog.DiscardHandler)
	}
	return s, errors.Join(s.Model.Reliability.Validate(), s.Model.Audit.Validate(), s.Retain.Validate())
}

func (s Settings) now() time.Time {
	if s.Now.IsZero() {
		return time.Now()
	}
	return s.Now
}

// fingerprint is equal for two workers exactly when they would give the same results.
func (s Settings) fingerprint() (string, error) {
	model, err := json.Marshal(s.Model, json.Deterministic(true))
	if err != nil {
		return "", fmt.Errorf("fingerprint the settings: %w", err)
	}
	if len(s.Retain) > 0 {
		model = fmt.Append(model, s.Retain) // which sorts its keys
	}
	sum := sha256.Sum256(fmt.Append(model, assessment.MonthOf(s.Now)))
	return fmt.Sprintf("%x", sum[:8]), nil
}
