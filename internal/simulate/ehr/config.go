package ehr

import (
	"errors"
	"fmt"
)

// Config sizes, staffs and seeds a hospital. Shares are from 0 to 1.
type Config struct {
	Seed uint64
	// Days is the length of the log. Its first WarmUpDays hold no snooping.
	Days, WarmUpDays int

	Wards, Beds int // Beds is for each ward
	Clinics     int
	// BedsPerNurse is how many beds one nurse looks after in a shift.
	BedsPerNurse int
	// Floats is the share of nursing shifts that go to the float pool. A fifth as
	// many go to a nurse from another ward.
	Floats float64
	// Transfers is the share of stays that move to a second ward.
	Transfers float64

	// DoctorsWrite and OthersWrite are the shares of the notes by doctors, and by
	// all other staff, that reach the feed of records.
	DoctorsWrite, OthersWrite float64
	// EncounterHoles is the share of encounters that their feed lacks.
	EncounterHoles float64

	// Snooping is the share of pairs of a person and a patient that are snooping.
	Snooping float64

	// ServiceAccounts and Rovers add readers and change nothing else. A rover is a
	// person who checks a fifth of the inpatients, on all wards, every day.
	ServiceAccounts, Rovers int
}

// DefaultConfig returns a general hospital of 160 beds, with ten weeks of log.
func DefaultConfig() Config {
	return Config{
		Seed: 1, Days: 70, WarmUpDays: 35,
		Wards: 8, Beds: 20, Clinics: 5, BedsPerNurse: 5, Floats: 0.1, Transfers: 0.2,
		DoctorsWrite: 1, OthersWrite: 1, EncounterHoles: 0.1,
		Snooping: 0.001, ServiceAccounts: 3,
	}
}

// Validate names every setting that is out of range.
func (c Config) Validate() error {
	var errs []error
	count := func(name string, n, least, most int) {
		if n < least || n > most {
			errs = append(errs, fmt.Errorf("%s is %d: it must be from %d to %d", name, n, least, most))
		}
	}
	share := func(name string, x, most float64) {
		if !(0 <= x && x <= most) {
			errs = append(errs, fmt.Errorf("%s is %v: it must be from 0 to %v", name, x, most))
		}
	}
	count("Days", c.Days, 7, 400)
	count("WarmUpDays", c.WarmUpDays, 0, c.Days-1)
	count("Wards", c.Wards, 2, 100)
	count("Beds", c.Beds, 4, 60)
	count("Clinics", c.Clinics, 1, 100)
	count("BedsPerNurse", c.BedsPerNurse, 1, 60)
	count("ServiceAccounts", c.ServiceAccounts, 0, 100)
	count("Rovers", c.Rovers, 0, 100)
	share("Floats", c.Floats, 0.5)
	share("Transfers", c.Transfers, 1)
	share("DoctorsWrite", c.DoctorsWrite, 1)
	share("OthersWrite", c.OthersWrite, 1)
	share("EncounterHoles", c.EncounterHoles, 1)
	share("Snooping", c.Snooping, 0.05)
	return errors.Join(errs...)
}
