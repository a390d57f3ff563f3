package readrules

import "github.com/credence-health/credence/schemas"

// A ground is a reason for or against a read. Its risk is the chance that a read with
// this ground alone is worth an officer's time. The risks are estimates that put
// cases in order, and not measured frequencies.
type ground struct {
	schemas.Reason
	risk float64
}

func newGround(risk float64, code, text string) *ground {
	return &ground{schemas.Reason{Code: code, Text: text}, risk}
}

// These explain a read.
var (
	ownReading      = newGround(0, "own_reading", "The patient read their own record.")
	foundProper     = newGround(0, "found_proper", "A privacy officer has looked into this reader's use of the chart, and found it proper.")
	serviceAccount  = newGround(0, "service_account", "The account is a program's, not a person's.")
	wroteInRecord   = newGround(0, "wrote_in_record", "The reader wrote in this record.")
	onEncounter     = newGround(0, "on_encounter", "An encounter names the reader among the patient's staff.")
	inDepartment    = newGround(0, "in_department", "The patient was in the care of the reader's department.")
	worksWithTeam   = newGround(0, "works_with_team", "The reader shares many patients with those who were caring for this one.")
	careGoingOn     = newGround(0, "care_going_on", "The patient was in care, and the reader's work is not tied to one team.")
	justArriving    = newGround(0, "just_arriving", "The patient's care was just beginning, when staff of several teams look at a chart.")
	followingUp     = newGround(0, "following_up", "The reader's team had cared for the patient in the two weeks before.")
	preparingVisits = newGround(0, "preparing_visits", "The reader opened the chart among others that they were preparing for visits.")
	readsAfterCare  = newGround(0, "reads_after_care", "The patient was in care in the weeks before, and much of the reader's day was such charts, as a coder's is.")
)

// These say why a read cannot be judged.
var (
	unknownReader    = newGround(0, "unknown_reader", "The log does not say who read, so this read cannot be judged.")
	readsLikeProgram = newGround(0, "reads_everywhere", "The account opens more charts each day than a person could, so its reads cannot be judged.")
	readsWithoutCare = newGround(0, "reads_without_care", "Much of the reader's day was charts with no sign of care, as a scheduler's is, so this read cannot be judged.")
	glanceInClinic   = newGround(0, "glance_in_clinic", "One look during a day in a clinic cannot be told from a telephone call or a missed visit.")
	tooLittleHistory = newGround(0, "too_little_history", "The log has too little of the reader's work to say what is usual for them.")
)

// These make a read unusual.
var (
	afterLeaving = newGround(0.95, "after_leaving", "The account was used after the reader's employment had ended.")
	ownChart     = newGround(0.8, "own_chart", "The reader opened their own chart with their staff account.")
	family       = newGround(0.85, "family", "The patient is in the reader's family.")
	household    = newGround(0.85, "household", "The patient lives in the reader's household.")
	coworker     = newGround(0.7, "coworker", "The patient works with the reader.")
	browsing     = newGround(0.3, "browsing", "The reader glanced at far more charts in a short time than they usually do.")
	otherTeam    = newGround(0.05, "other_team", "The patient was in the care of people with whom the reader shares hardly any patients.")
	notAtWork    = newGround(0.1, "not_at_work", "The reader shows no sign of a working shift then, and shares hardly any patients with this one's carers.")
	careEnded    = newGround(0.05, "care_ended", "The patient's care had ended days or weeks before, and the reader had no known part in it.")
	noCare       = newGround(0.05, "no_care", "There is no sign that the patient was in anyone's care in the six weeks before, or in the days after.")
	onlyGlances  = newGround(0.05, "only_glances", "Others only glanced at this chart too, and nothing shows that the patient was in care.")
	noKnownPart  = newGround(0.05, "no_known_part", "The reader wrote nothing in this record, and has no known part in the patient's care.")
)

// These add to the risk of a read that is unusual already.
var (
	watched     = newGround(0.4, "watched", "The patient is on the watch list.")
	brokeGlass  = newGround(0.3, "break_the_glass", "The reader claimed emergency access (break the glass).")
	midStay     = newGround(0.5, "mid_stay", "The patient was not just arriving: others had been caring for them since the day before.")
	inCrowd     = newGround(0.15, "in_crowd", "Far more people glanced at this chart than at the reader's others.")
	cameBack    = newGround(0.15, "came_back", "The reader opened this chart again a day or more apart.")
	keptLooking = newGround(0.8, "kept_looking", "The reader came back to this chart hours or days later, with no care to account for it.")
	outOfPlace  = newGround(0.15, "out_of_place", "The reader opened no other chart that day whose patient was not in care.")
	offDuty     = newGround(0.1, "outside_work", "The reader opened hardly any other chart that day.")
)

// either returns the chance that at least one of two independent things is so.
func either(p, q float64) float64 { return 1 - (1-p)*(1-q) }
