// Package spool sets rows of text aside to be read back in order, in bounded memory.
package spool

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
)

const memoryBytes = 4 << 20

// A Spool keeps its rows in memory while they are few, and then in a
// temporary file. That has mode 0600 and, where the system allows, no name, so
// that not even a crash leaves patient data behind. The zero value is empty.
type Spool struct {
	memory []byte
	file   *os.File
	named  bool
}

// A Row is some text, and the line of the input that it came from.
type Row struct {
	Line  int
	Cells []string
}

// Add appends a row.
func (s *Spool) Add(line int, cells ...string) error {
	s.memory = binary.AppendUvarint(s.memory, uint64(line))
	s.memory = binary.AppendUvarint(s.memory, uint64(len(cells)))
	for _, cell := range cells {
		s.memory = append(binary.AppendUvarint(s.memory, uint64(len(cell))), cell...)
	}
	if len(s.memory) < memoryBytes {
		return nil
	}
	if s.file == nil {
		file, err := os.CreateTemp("", "credence-")
		if err != nil {
			return fmt.Errorf("set input aside (TMPDIR names the folder): %w", err)
		}
		s.file, s.named = file, os.Remove(file.Name()) != nil
	}
	if _, err := s.file.Write(s.memory); err != nil {
		return fmt.Errorf("set input aside (TMPDIR names the folder): %w", err)
	}
	s.memory = s.memory[:0]
	return nil
}

// All yields the rows in the order added.
func (s *Spool) All() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var all io.Reader = bytes.NewReader(s.memory)
		if s.file != nil {
			all = io.MultiReader(io.NewSectionReader(s.file, 0, math.MaxInt64), all)
		}
		in := bufio.NewReaderSize(all, 64<<10)
		for {
			if _, err := in.Peek(1); errors.Is(err, io.EOF) {
				return
			}
			row, err := readRow(in)
			if err != nil {
				yield(Row{}, fmt.Errorf("read back what was set aside: %w", err))
				return
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

func readRow(in *bufio.Reader) (row Row, err error) {
	number := func() (n uint64) {
		if err == nil {
			n, err = binary.ReadUvarint(in)
		}
		return n
	}
	row.Line = int(number())
	row.Cells = make([]string, number())
	for i := range row.Cells {
		if cell := make([]byte, number()); err == nil {
			_, err = io.ReadFull(in, cell)
			row.Cells[i] = string(cell)
		}
	}
	return row, err
}

// Close releases the temporary file, if there is one.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
	}
	if s.named {
		os.Remove(s.file.Name())
	}
}
