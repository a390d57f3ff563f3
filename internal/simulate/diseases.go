package simulate

import "slices"

// A disease is known by the indicators that doctors read to treat it. The
// catalogue is made up to be plausible, and is no clinical reference.
type disease struct {
	name       string
	specialty  int
	prevalence int // relative
	// groups are the main indicator groups: each is enough to tell the
	// diagnosis, and so is what a patient with it should audit.
	groups [][]string
	// routine indicators are read too, but say little.
	routine []string
}

const (
	cardiology = iota
	respiratory
	endocrinology
	gastroenterology
	infectious
	neurology
	renal
	emergency
	wardsPerSite
)

var specialties = [wardsPerSite]string{
	"cardiology", "respiratory", "endocrinology", "gastroenterology",
	"infectious-diseases", "neurology", "renal", "emergency",
}

// Routine indicators, which many diseases share.
var (
	fever  = []string{"temperature", "white cell count", "C-reactive protein"}
	vitals = []string{"blood pressure", "heart rate"}
	body   = []string{"weight", "blood pressure"}
	blood  = []string{"haemoglobin", "white cell count"}
)

var diseases = []disease{
	{"hypertension", cardiology, 90, [][]string{{"blood pressure", "ambulatory blood pressure"}, {"ECG", "creatinine"}}, body},
	{"coronary disease", cardiology, 50, [][]string{{"troponin", "ECG"}, {"LDL cholesterol", "triglycerides"}, {"coronary angiogram"}}, vitals},
	{"heart failure", cardiology, 35, [][]string{{"NT-proBNP", "echocardiogram"}, {"chest X-ray", "weight"}}, vitals},
	{"atrial fibrillation", cardiology, 30, [][]string{{"ECG", "Holter monitor"}, {"INR", "echocardiogram"}}, vitals},

	{"flu", respiratory, 110, [][]string{{"temperature", "throat swab"}, {"white cell count", "C-reactive protein"}}, fever},
	{"pneumonia", respiratory, 60, [][]string{{"chest X-ray", "oxygen saturation"}, {"sputum culture", "procalcitonin"}}, fever},
	{"asthma", respiratory, 45, [][]string{{"spirometry", "peak flow"}, {"eosinophils", "IgE"}}, vitals},
	{"COPD", respiratory, 35, [][]string{{"spirometry", "blood gases"}, {"chest CT", "oxygen saturation"}}, fever},

	{"diabetes", endocrinology, 80, [][]string{{"HbA1c", "fasting glucose"}, {"urine albumin", "creatinine"}, {"retinal photograph"}}, body},
	{"hypothyroidism", endocrinology, 30, [][]string{{"TSH", "free T4"}, {"thyroid antibodies"}}, body},
	{"osteoporosis", endocrinology, 20, [][]string{{"bone density"}, {"calcium", "vitamin D"}}, body},
	{"Cushing's syndrome", endocrinology, 6, [][]string{{"cortisol", "ACTH"}, {"brain MRI", "fasting glucose"}}, body},

	{"gastritis", gastroenterology, 55, [][]string{{"gastroscopy", "H. pylori test"}, {"haemoglobin", "ferritin"}}, blood},
	{"gastroenteritis", gastroenterology, 40, [][]string{{"stool culture", "temperature"}, {"sodium", "potassium"}}, fever},
	{"Crohn's disease", gastroenterology, 12, [][]string{{"colonoscopy", "calprotectin"}, {"vitamin B12", "ferritin"}}, fever},
	{"cirrhosis", gastroenterology, 12, [][]string{{"ALT", "bilirubin", "INR"}, {"liver ultrasound", "alcohol screen"}}, blood},

	{"tonsillitis", infectious, 35, [][]string{{"throat swab", "strep antigen"}, {"white cell count", "C-reactive protein"}}, fever},
	{"hepatitis", infectious, 18, [][]string{{"hepatitis B antigen", "hepatitis B DNA"}, {"ALT", "bilirubin"}}, blood},
	{"tuberculosis", infectious, 8, [][]string{{"sputum culture", "interferon-gamma test"}, {"chest X-ray", "chest CT"}}, fever},
	{"HIV", infectious, 7, [][]string{{"HIV antibodies", "HIV viral load"}, {"CD4 count", "CD8 count"}}, blood},

	{"depression", neurology, 45, [][]string{{"PHQ-9", "suicide risk screen"}, {"TSH", "vitamin B12"}}, body},
	{"stroke", neurology, 25, [][]string{{"head CT", "brain MRI"}, {"carotid ultrasound", "LDL cholesterol"}}, vitals},
	{"epilepsy", neurology, 15, [][]string{{"EEG", "brain MRI"}, {"anticonvulsant level", "sodium"}}, vitals},
	{"multiple sclerosis", neurology, 7, [][]string{{"brain MRI", "spinal fluid"}, {"evoked potentials"}}, blood},

	{"urinary infection", renal, 55, [][]string{{"urinalysis", "urine culture"}, {"temperature", "C-reactive protein"}}, fever},
	{"kidney disease", renal, 35, [][]string{{"creatinine", "eGFR"}, {"urine albumin", "potassium"}}, body},
	{"kidney stones", renal, 20, [][]string{{"abdominal CT", "urinalysis"}, {"calcium", "uric acid"}}, vitals},
	{"lupus nephritis", renal, 6, [][]string{{"antinuclear antibodies", "complement"}, {"kidney biopsy", "urine albumin"}}, blood},
}

// genes name the rare tests.
var genes = []string{"APOE", "ATP7B", "BRCA1", "BRCA2", "CFTR", "F5", "FBN1", "HFE", "HTT", "LDLR", "MYH7", "PKD1"}

// indicators returns all that is read for the disease.
func (d *disease) indicators() []string {
	return union(slices.Concat(d.groups...), d.routine)
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// drawDiseases draws one disease, or for three patients in ten two, by prevalence.
func drawDiseases(d dice) []*disease {
	first := drawDisease(d)
	if !d.chance(0.3) {
		return []*disease{first}
	}
	for {
		if second := drawDisease(d); second != first {
			return []*disease{first, second}
		}
	}
}

func drawDisease(d dice) *disease {
	total := 0
	for i := range diseases {
		total += diseases[i].prevalence
	}
	i := 0
	for n := d.IntN(total); n >= diseases[i].prevalence; i++ {
		n -= diseases[i].prevalence
	}
	return &diseases[i]
}
