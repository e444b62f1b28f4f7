package photo

import (
	"bytes"
	"encoding/binary"
	"image"
	"slices"
	"testing"
)

func encodeBox(boxType string, fields ...[]byte) []byte {
	payload := slices.Concat(fields...)
	return slices.Concat(encodeUints(4, 8+len(payload)), []byte(boxType), payload)
}

// findBoxPayload returns the payload of the first box of boxType at any depth in file.
func findBoxPayload(file []byte, boxType string) []byte {
	offset := bytes.Index(file, []byte(boxType)) - 4
	return file[offset+8:][:binary.BigEndian.Uint32(file[offset:])-8]
}

// heifGrid describes a tiled file, like a phone's, in which each tile is the image of tileFile.
type heifGrid struct {
	tileFile       []byte // a HEIC or AVIF file with one item
	size, tileSize image.Point
	properties     [][]byte // boxes to associate with the grid
	exif           []byte
}

func (g heifGrid) encode() []byte {
	const gridID, exifID, firstTileID = 1, 2, 3
	tileType, configType := "hvc1", "hvcC"
	if bytes.Contains(g.tileFile, []byte("av1C")) {
		tileType, configType = "av01", "av1C"
	}
	columnCount, rowCount := (g.size.X-1)/g.tileSize.X+1, (g.size.Y-1)/g.tileSize.Y+1
	header := encodeBox("ftyp", []byte("mif1\x00\x00\x00\x00mif1heic"))
	var data, infos, locations, associations, tileIDs []byte
	itemCount := 0
	addItem := func(itemType string, content []byte, propertyIndexes ...byte) {
		itemCount++
		id := encodeUints(2, itemCount)
		infos = append(infos, encodeBox("infe", []byte{2, 0, 0, 0}, id, []byte("\x00\x00"+itemType+"\x00"))...)
		locations = slices.Concat(locations, id, encodeUints(2, 0, 1), encodeUints(4, len(header)+8+len(data), len(content)))
		associations = slices.Concat(associations, id, []byte{byte(len(propertyIndexes))}, propertyIndexes)
		data = append(data, content...)
	}
	addItem("grid", slices.Concat(encodeUints(1, 0, 1, rowCount-1, columnCount-1), encodeUints(4, g.size.X, g.size.Y)), []byte{3, 4, 5, 6}[:1+len(g.properties)]...)
	addItem("Exif", slices.Concat(encodeUints(4, len(exifPrefix)), []byte(exifPrefix), g.exif))
	for i := range columnCount * rowCount {
		addItem(tileType, findBoxPayload(g.tileFile, "mdat"), 1, 2)
		tileIDs = append(tileIDs, encodeUints(2, firstTileID+i)...)
	}
	versionAndFlags := make([]byte, 4)
	return slices.Concat(header, encodeBox("mdat", data), encodeBox("meta", versionAndFlags,
		encodeBox("pitm", versionAndFlags, encodeUints(2, gridID)),
		encodeBox("iinf", versionAndFlags, encodeUints(2, itemCount), infos),
		encodeBox("iloc", versionAndFlags, encodeUints(2, 0x4400, itemCount), locations),
		encodeBox("iref", versionAndFlags,
			encodeBox("dimg", encodeUints(2, gridID, columnCount*rowCount), tileIDs),
			encodeBox("cdsc", encodeUints(2, exifID, 1, gridID))),
		encodeBox("iprp",
			encodeBox("ipco", encodeBox(configType, findBoxPayload(g.tileFile, configType)),
				encodeBox("ispe", encodeUints(4, 0, g.tileSize.X, g.tileSize.Y)),
				encodeBox("ispe", encodeUints(4, 0, g.size.X, g.size.Y)), slices.Concat(g.properties...)),
			encodeBox("ipma", versionAndFlags, encodeUints(4, itemCount), associations))))
}

// newHEIFGrid returns a grid of the 512x512 tile in testdata/tileName.
func newHEIFGrid(t testing.TB, tileName string, width, height int) heifGrid {
	t.Helper()
	return heifGrid{tileFile: readFile(t, "testdata", tileName), size: image.Pt(width, height), tileSize: image.Pt(512, 512)}
}
