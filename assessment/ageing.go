package assessment

import (
	"math"
	"slices"

	"github.com/credence-health/credence/reputation"
)

// A Finding is an extreme or high report. Time alone does not fade one: it stands,
// in full, until enough good experiences have followed it.
type Finding struct {
	Month     Month // 0 if there is none
	GoodSince int64 // good experiences in later months
	Stands    bool
}

func (s slot) serious() bool { return s == reportSlot || s == reportSlot+1 }

// aged is a tally as it looks from one month.
type aged struct {
	experiences      reputation.Beta
	ratings, reports reputation.Levels

	recentExperiences int64   // younger than RouteMonths, each in full
	finding           Finding // the newest
}

// weight returns the share of evidence that is left after some months:
//
//	w = 2^(−age / half-life)
func (p *Params) weight(age int) float64 { return math.Exp2(-float64(age) / p.HalfLifeMonths) }

// ageAt is 0 for evidence from the future, so that a wrong clock cannot amplify it.
func (m Month) ageAt(now Month) int { return int(max(now-m, 0)) }

func (p *Params) stands(age int, goodSince int64) bool {
	return age < p.BarMonths || goodSince < int64(p.OutlivingExperiences)
}

// age weighs each count by its age, the newest first. A month's reports lie after
// its experiences, so they meet only the good ones of later months.
func (t *Tally) age(p *Params, now Month) (a aged) {
	t.fillCells()
	var sums [slots]float64
	var goodSince int64
	lastAge, weight := 0, 1.0
	for _, c := range slices.Backward(t.cells) {
		age := c.month.ageAt(now)
		if age != lastAge {
			lastAge, weight = age, p.weight(age)
		}
		stands := c.slot.serious() && p.stands(age, goodSince)
		if stands {
			sums[c.slot] += float64(c.count)
		} else {
			sums[c.slot] += weight * float64(c.count)
		}

		if c.slot.serious() && a.finding.Month == 0 {
			a.finding = Finding{c.month, goodSince, stands}
		}
		if c.slot == goodSlot {
			goodSince += c.count
		}
		if c.slot <= goodSlot && age < p.RouteMonths {
			a.recentExperiences += c.count
		}
	}
	a.experiences = reputation.Beta{R: sums[goodSlot], S: sums[badSlot]}
	a.reports = reputation.Levels(sums[reportSlot:])
	for i, sum := range sums[ratingSlot:reportSlot] {
		a.ratings[i] = sum / wholeRating
	}
	return a
}
