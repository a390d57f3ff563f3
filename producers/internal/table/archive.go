package table

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/credence-health/credence/schemas"
)

// An archive is a workbook's zip file. It lets its parts be checked and weighed
// before excelize loads them, and keeps from excelize those that were not.
type archive struct {
	parts   map[string]*zip.File // by [partName]
	checked map[string]bool
}

func partName(name string) string {
	return strings.TrimPrefix(path.Clean(strings.ToLower(strings.ReplaceAll(name, `\`, "/"))), "/")
}

// openArchive can trust the sizes in the directory, since archive/zip never
// unpacks more than that says.
func openArchive(packed []byte) (*archive, error) {
	directory, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, err
	}
	a := &archive{parts: map[string]*zip.File{}, checked: map[string]bool{}}
	left := uint64(maxWorkbookBytes)
	for _, part := range directory.File {
		if part.UncompressedSize64 > left {
			return nil, errLargeWorkbook
		}
		left -= part.UncompressedSize64
		a.parts[partName(part.Name)] = part
	}
	return a, nil
}

// walk visits the tokens of a part, if the archive has it; the root's depth is 1.
// It finds the damage that excelize passes over, which ignores a wrong checksum
// and takes broken XML in a sheet for the end of the rows.
func (a *archive) walk(name string, visit func(token xml.Token, depth int) error) error {
	part := a.parts[name]
	if part == nil {
		return nil
	}
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	perToken := &io.LimitedReader{R: content}
	decoder := newDecoder(perToken)
	for depth := 0; ; {
		perToken.N = schemas.MaxMessageBytes
		token, err := decoder.Token()
		if _, starts := token.(xml.StartElement); starts {
			depth++
		}
		switch {
		case perToken.N == 0:
			return errLongSheetRow
		case errors.Is(err, io.EOF):
			a.checked[name] = true
			return nil
		case err != nil:
			return err
		case depth > schemas.MaxDepth:
			return errNoWorkbook
		}
		if err := visit(token, depth); err != nil {
			return err
		}
		if _, ends := token.(xml.EndElement); ends {
			depth--
		}
	}
}

func newDecoder(in io.Reader) *xml.Decoder {
	decoder := xml.NewDecoder(in)
	decoder.CharsetReader = charset.NewReaderLabel
	return decoder
}

// decode reads a part that describes the workbook, if the archive has it.
func (a *archive) decode(name string, into any) error {
	elements := 0
	err := a.walk(name, func(token xml.Token, _ int) error {
		if _, starts := token.(xml.StartElement); starts {
			elements++
		}
		if elements > maxStyleElements {
			return errManyStyles
		}
		return nil
	})
	if err != nil || elements == 0 {
		return err
	}
	content, err := a.parts[name].Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return newDecoder(content).Decode(into)
}

// links returns the parts that a part refers to by id, and the main document if that is among them.
func (a *archive) links(from string) (byID map[string]string, document string, err error) {
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	folder, file := path.Split(from)
	if err := a.decode(folder+"_rels/"+file+".rels", &links); err != nil {
		return nil, "", err
	}
	if len(links.All) > 2*maxSheets {
		return nil, "", errManySheets
	}
	byID = map[string]string{}
	for _, link := range links.All {
		if !strings.HasPrefix(link.Target, "/") {
			link.Target = folder + link.Target
		}
		if _, repeated := byID[link.ID]; repeated || link.ID == "" {
			return nil, "", errNoWorkbook
		}
		byID[link.ID] = partName(link.Target)
		if document == "" && strings.HasSuffix(link.Type, "/officeDocument") {
			document = byID[link.ID]
		}
	}
	return byID, document, nil
}

// A tab is a sheet as the workbook lists it.
type tab struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	Link  string `xml:"id,attr"`

	part   string
	survey *sheetSurvey
}

func (t tab) hidden() bool { return t.State != "" && t.State != "visible" }

// tabs lists the sheets. No two may share a name or a part, which would then be read twice.
func (a *archive) tabs() ([]tab, error) {
	_, document, err := a.links("")
	if err != nil {
		return nil, err
	}
	var book struct {
		Tabs []tab `xml:"sheets>sheet"`
	}
	if err := a.decode(document, &book); err != nil {
		return nil, err
	}
	if len(book.Tabs) > maxSheets {
		return nil, errManySheets
	}
	parts, _, err := a.links(document)
	if err != nil {
		return nil, err
	}
	names, used := map[string]bool{}, map[string]bool{}
	for i, t := range book.Tabs {
		name, part := strings.ToLower(t.Name), parts[t.Link]
		if !t.hidden() && (part == "" || used[part]) || names[name] {
			return nil, errNoWorkbook
		}
		book.Tabs[i].part, names[name], used[part] = part, true, true
	}
	return book.Tabs, nil
}

// repack returns a zip file of the parts that were checked, still compressed.
// Pictures, pivot caches, hidden sheets and the like stay behind.
func (a *archive) repack() (*bytes.Buffer, error) {
	packed := new(bytes.Buffer)
	w := zip.NewWriter(packed)
	for _, name := range slices.Sorted(maps.Keys(a.checked)) {
		if err := w.Copy(a.parts[name]); err != nil {
			return nil, err
		}
	}
	return packed, w.Close()
}

func attribute(element xml.StartElement, name string) (value string) {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			value = a.Value
		}
	}
	return value
}
