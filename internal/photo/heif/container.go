package heif

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// A phone's meta box has under 20 KB. The bounds limit what a parsed file retains.
const (
	maxMetaBytes        = 256 << 10
	maxTopLevelBoxCount = 64
	maxExtentCount      = 64 // per item
)

// container is the content of a file's meta box (ISO/IEC 23008-12).
type container struct {
	file          *io.SectionReader
	inlineData    []byte // the idat box
	primaryItemID int
	items         map[int]*item
	properties    []property
}

type item struct {
	itemType        string
	isInline        bool // extents refer to container.inlineData
	extents         []extent
	propertyIndexes []int
	tileIDs         []int // dimg references, in row-major order
	describedIDs    []int // auxl and cdsc references
}

type extent struct{ offset, length int }

type property struct {
	boxType string
	payload []byte
}

func parseContainer(file *io.SectionReader) (*container, error) {
	meta, err := readMetaBox(file)
	if err != nil {
		return nil, err
	}
	c := &container{file: file, items: map[int]*item{}}
	meta.readVersionAndFlags()
	for boxType, box := range meta.readBoxes() {
		switch boxType {
		case "pitm":
			version, _ := box.readVersionAndFlags()
			c.primaryItemID = box.readVariableUint(version > 0)
		case "idat":
			c.inlineData = box.data
		case "iinf":
			c.parseItemTypes(box)
		case "iloc":
			c.parseItemLocations(box)
		case "iref":
			c.parseItemReferences(box)
		case "iprp":
			c.parseItemProperties(box)
		}
		if box.isTruncated {
			return nil, fmt.Errorf("heif: invalid %s box", boxType)
		}
	}
	return c, nil
}

func readMetaBox(file *io.SectionReader) (*fieldReader, error) {
	offset := int64(0)
	for range maxTopLevelBoxCount {
		var buffer [16]byte
		length, _ := file.ReadAt(buffer[:], offset) // a short read makes the header invalid
		header := fieldReader{data: buffer[:length]}
		boxType, payloadLength := header.readBoxHeader(int(file.Size() - offset))
		if payloadLength < 0 {
			break
		}
		offset += int64(length - len(header.data))
		if boxType == "meta" {
			if payloadLength > maxMetaBytes {
				return nil, fmt.Errorf("%w: the meta box has %d bytes", ErrLimitExceeded, payloadLength)
			}
			payload := make([]byte, payloadLength)
			_, err := file.ReadAt(payload, offset)
			return &fieldReader{data: payload}, err
		}
		offset += int64(payloadLength)
	}
	return nil, errors.New("heif: no meta box")
}

// ensureItem returns the item with the given ID, which it creates if necessary.
func (c *container) ensureItem(id int) *item {
	if c.items[id] == nil {
		c.items[id] = &item{}
	}
	return c.items[id]
}

func (c *container) parseItemTypes(box *fieldReader) {
	version, _ := box.readVersionAndFlags()
	box.readVariableUint(version > 0) // entry count
	for _, entry := range box.readBoxes() {
		version, _ := entry.readVersionAndFlags()
		item := c.ensureItem(entry.readVariableUint(version > 2))
		entry.readUint(2) // protection index
		item.itemType = string(entry.readBytes(4))
	}
}

func (c *container) parseItemLocations(box *fieldReader) {
	version, _ := box.readVersionAndFlags()
	sizes := box.readUint(2)
	offsetSize, lengthSize, baseOffsetSize, indexSize := sizes>>12, sizes>>8&15, sizes>>4&15, sizes&15
	if version == 0 {
		indexSize = 0
	}
	for count := box.readVariableUint(version > 1); count > 0 && !box.isTruncated; count-- {
		item := c.ensureItem(box.readVariableUint(version > 1))
		item.isInline = version > 0 && box.readUint(2)&15 == 1
		box.readUint(2) // data reference index
		baseOffset := box.readUint(baseOffsetSize)
		extentCount := box.readUint(2)
		if lengthSize == 0 { // an extent without a length extends to the end
			extentCount = min(extentCount, 1)
		}
		for ; extentCount > 0 && !box.isTruncated; extentCount-- {
			box.readUint(indexSize)
			item.extents = append(item.extents, extent{baseOffset + box.readUint(offsetSize), box.readUint(lengthSize)})
		}
	}
}

func (c *container) parseItemReferences(box *fieldReader) {
	version, _ := box.readVersionAndFlags()
	for referenceType, entry := range box.readBoxes() {
		item := c.ensureItem(entry.readVariableUint(version > 0))
		for count := entry.readUint(2); count > 0 && !entry.isTruncated; count-- {
			switch id := entry.readVariableUint(version > 0); referenceType {
			case "dimg":
				item.tileIDs = append(item.tileIDs, id)
			case "auxl", "cdsc":
				item.describedIDs = append(item.describedIDs, id)
			}
		}
	}
}

func (c *container) parseItemProperties(box *fieldReader) {
	for boxType, child := range box.readBoxes() {
		switch boxType {
		case "ipco":
			for propertyType, payload := range child.readBoxes() {
				c.properties = append(c.properties, property{propertyType, payload.data})
			}
		case "ipma":
			version, flags := child.readVersionAndFlags()
			indexSize := 1 + flags&1
			indexMask := 1<<(8*indexSize-1) - 1 // the top bit marks an essential property
			for count := child.readUint(4); count > 0 && !child.isTruncated; count-- {
				item := c.ensureItem(child.readVariableUint(version > 0))
				for range child.readUint(1) {
					item.propertyIndexes = append(item.propertyIndexes, child.readUint(indexSize)&indexMask-1)
				}
			}
		}
	}
}

// findProperty returns the payload, after prefix, of the item's first property that has the given
// boxType and starts with prefix. If there is none, the reader is empty and isTruncated is set.
func (c *container) findProperty(item *item, boxType, prefix string) *fieldReader {
	for _, index := range item.propertyIndexes {
		if index < 0 || index >= len(c.properties) || c.properties[index].boxType != boxType {
			continue
		}
		if payload, ok := bytes.CutPrefix(c.properties[index].payload, []byte(prefix)); ok {
			return &fieldReader{data: payload}
		}
	}
	return &fieldReader{isTruncated: true}
}

// findDescribingItem returns the auxiliary or metadata item of the primary item that has the lowest
// ID among those that satisfy isMatch, or nil.
func (c *container) findDescribingItem(isMatch func(*item) bool) *item {
	for _, id := range slices.Sorted(maps.Keys(c.items)) {
		if item := c.items[id]; slices.Contains(item.describedIDs, c.primaryItemID) && isMatch(item) {
			return item
		}
	}
	return nil
}

// listSections returns the item's extents as readers, and their total length, which is at most the file's.
func (c *container) listSections(item *item) ([]io.Reader, int, error) {
	if len(item.extents) > maxExtentCount {
		return nil, 0, fmt.Errorf("%w: an item has %d extents", ErrLimitExceeded, len(item.extents))
	}
	source := c.file
	if item.isInline {
		source = io.NewSectionReader(bytes.NewReader(c.inlineData), 0, int64(len(c.inlineData)))
	}
	var sections []io.Reader
	sourceLength, totalLength := int(source.Size()), 0
	for _, e := range item.extents {
		if e.length == 0 { // extends to the end
			e.length = sourceLength - e.offset
		}
		if e.offset < 0 || e.length <= 0 || e.length > sourceLength-max(e.offset, totalLength) {
			return nil, 0, fmt.Errorf("heif: an extent of %d bytes at offset %d is outside the file", e.length, e.offset)
		}
		sections = append(sections, io.NewSectionReader(source, int64(e.offset), int64(e.length)))
		totalLength += e.length
	}
	return sections, totalLength, nil
}

// readItem returns the first maxLength bytes of the item's data.
func (c *container) readItem(item *item, maxLength int) ([]byte, error) {
	sections, length, err := c.listSections(item)
	if err != nil {
		return nil, err
	}
	data := make([]byte, min(length, maxLength))
	_, err = io.ReadFull(io.MultiReader(sections...), data)
	return data, err
}
