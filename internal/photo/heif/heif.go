// Package heif decodes HEIC and AVIF files one tile at a time, so that memory use depends on the
// size of a tile and not on the size of the image.
package heif

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
)

var (
	// ErrUnsupported reports a valid file whose image is coded in neither HEVC nor AV1.
	ErrUnsupported = errors.New("heif: unsupported item type")
	// ErrLimitExceeded reports a file that needs more memory or work than its header justifies.
	ErrLimitExceeded = errors.New("heif: resource limit exceeded")
)

const (
	maxTileCount = 2048
	maxTileSide  = 1 << 16
	maxEXIFBytes = 64 << 10
)

// File is the primary image of a HEIF file.
type File struct {
	Color *Layer
	Alpha *Layer // nil if the image is opaque
	// Crop is the visible region of each layer, before rotation.
	Crop image.Rectangle
	// Orientations lists the container's rotation and mirroring as EXIF orientation values, in the
	// order of application. It is empty if the container has neither property.
	Orientations []int
	// EXIF starts at the TIFF header. It is nil if the file has no readable EXIF item.
	EXIF []byte
}

// Layer is a grid of equally sized tiles. An image that is not tiled is a grid of one tile.
type Layer struct {
	container      *container
	item           *item
	tiles          []*item
	size, tileSize image.Point
	columnCount    int
	decoder        tileDecoder
}

type tileDecoder interface {
	// estimateMemory returns an upper bound, in bytes, on the memory that decodeTile uses.
	estimateMemory() int64
	// decodeTile returns planes that are valid until the next call.
	decodeTile(ctx context.Context, config, data []byte) (*Tile, error)
}

// Parse reads the metadata of file, and no pixel data. The result reads file when it is decoded.
func Parse(file *io.SectionReader) (*File, error) {
	c, err := parseContainer(file)
	if err != nil {
		return nil, err
	}
	primary := c.ensureItem(c.primaryItemID)
	color, err := c.parseLayer(primary)
	if err != nil {
		return nil, err
	}
	parsed := &File{Color: color, Crop: c.parseCrop(color), Orientations: c.parseOrientations(primary), EXIF: c.readEXIF()}
	if alpha := c.findDescribingItem(c.isAlphaItem); alpha != nil {
		parsed.Alpha, err = c.parseLayer(alpha)
	}
	return parsed, err
}

func (c *container) isAlphaItem(item *item) bool {
	return !c.findProperty(item, "auxC", "\x00\x00\x00\x00urn:mpeg:mpegB:cicp:systems:auxiliary:alpha").isTruncated ||
		!c.findProperty(item, "auxC", "\x00\x00\x00\x00urn:mpeg:hevc:2015:auxid:1\x00").isTruncated
}

func (c *container) parseSize(item *item) image.Point {
	box := c.findProperty(item, "ispe", "")
	box.readVersionAndFlags()
	return image.Pt(box.readUint(4), box.readUint(4))
}

func (c *container) parseLayer(root *item) (*Layer, error) {
	layer := &Layer{container: c, item: root, tiles: []*item{root}, size: c.parseSize(root), columnCount: 1}
	if root.itemType == "grid" {
		if err := layer.parseGrid(); err != nil {
			return nil, err
		}
	}
	firstTile := layer.tiles[0]
	layer.tileSize = c.parseSize(firstTile)
	if min(layer.tileSize.X, layer.tileSize.Y) <= 0 || max(layer.tileSize.X, layer.tileSize.Y) > maxTileSide {
		return nil, fmt.Errorf("heif: invalid tile size %v", layer.tileSize)
	}
	// The last tile must contain the last pixel: the grid then covers the image and has no spare tiles.
	if !layer.size.Sub(image.Pt(1, 1)).In(layer.getTileBounds(len(layer.tiles) - 1)) {
		return nil, fmt.Errorf("heif: %d tiles of %v do not form an image of %v", len(layer.tiles), layer.tileSize, layer.size)
	}
	maxDataLength := 0
	for _, tile := range layer.tiles {
		_, length, err := c.listSections(tile)
		if err != nil {
			return nil, err
		}
		maxDataLength = max(maxDataLength, length)
	}
	var err error
	switch firstTile.itemType {
	case "hvc1":
		layer.decoder, err = newHEVCDecoder(layer.tileSize, c.findProperty(firstTile, "hvcC", "").data, maxDataLength)
	case "av01":
		layer.decoder = &av1Decoder{tileSize: layer.tileSize, maxDataLength: maxDataLength}
	default:
		err = fmt.Errorf("%w %q", ErrUnsupported, firstTile.itemType)
	}
	return layer, err
}

func (l *Layer) parseGrid() error {
	data, err := l.container.readItem(l.item, 4)
	if err != nil {
		return err
	}
	grid := fieldReader{data: data}
	grid.readUint(2) // version and flags
	rowCount, columnCount := grid.readUint(1)+1, grid.readUint(1)+1
	if len(l.item.tileIDs) != rowCount*columnCount {
		return fmt.Errorf("heif: a grid of %dx%d has %d tiles", columnCount, rowCount, len(l.item.tileIDs))
	}
	if len(l.item.tileIDs) > maxTileCount {
		return fmt.Errorf("%w: %d tiles", ErrLimitExceeded, len(l.item.tileIDs))
	}
	l.tiles, l.columnCount = nil, columnCount
	for _, id := range l.item.tileIDs {
		l.tiles = append(l.tiles, l.container.ensureItem(id))
	}
	return nil
}

func (l *Layer) getTileBounds(index int) image.Rectangle {
	origin := image.Pt(index%l.columnCount*l.tileSize.X, index/l.columnCount*l.tileSize.Y)
	return image.Rectangle{Max: l.tileSize}.Add(origin)
}

// parseCrop returns the layer's clean aperture, or its bounds if it has no valid one.
func (c *container) parseCrop(layer *Layer) image.Rectangle {
	bounds := image.Rectangle{Max: layer.size}
	box := c.findProperty(layer.item, "clap", "")
	readFraction := func() float64 { return float64(int32(box.readUint(4))) / float64(max(box.readUint(4), 1)) }
	width, height, centerOffsetX, centerOffsetY := readFraction(), readFraction(), readFraction(), readFraction()
	left := int(math.Round(centerOffsetX + (float64(layer.size.X)-width)/2))
	top := int(math.Round(centerOffsetY + (float64(layer.size.Y)-height)/2))
	if crop := image.Rect(left, top, left+int(width), top+int(height)).Intersect(bounds); !crop.Empty() {
		return crop
	}
	return bounds
}

func (c *container) parseOrientations(item *item) []int {
	var orientations []int
	if box := c.findProperty(item, "irot", ""); !box.isTruncated {
		orientations = append(orientations, [...]int{1, 8, 3, 6}[box.readUint(1)&3])
	}
	if box := c.findProperty(item, "imir", ""); !box.isTruncated {
		orientations = append(orientations, [...]int{4, 2}[box.readUint(1)&1])
	}
	return orientations
}

func (c *container) readEXIF() []byte {
	exifItem := c.findDescribingItem(func(item *item) bool { return item.itemType == "Exif" })
	if exifItem == nil {
		return nil
	}
	data, _ := c.readItem(exifItem, maxEXIFBytes) // invalid metadata does not invalidate the image
	exif := fieldReader{data: data}
	exif.readBytes(exif.readUint(4)) // the offset of the TIFF header
	return exif.data
}

// Size returns the size of the layer before cropping.
func (l *Layer) Size() image.Point { return l.size }

// EstimateMemory returns an upper bound, in bytes, on the memory that Decode uses.
func (l *Layer) EstimateMemory() int64 { return l.decoder.estimateMemory() }

// Decode calls handleTile with each tile in row-major order. A tile is valid only during that call.
// Decode may be called once.
func (l *Layer) Decode(ctx context.Context, handleTile func(*Tile)) error {
	decoder := l.decoder
	l.decoder = nil // the decoder's buffers become garbage when Decode returns
	for index, item := range l.tiles {
		if err := ctx.Err(); err != nil {
			return err
		}
		data, err := l.container.readItem(item, math.MaxInt)
		if err != nil {
			return err
		}
		tile, err := decoder.decodeTile(ctx, l.container.findProperty(item, "hvcC", "").data, data)
		if err != nil {
			return fmt.Errorf("tile %d: %w", index, err)
		}
		tile.Bounds = l.getTileBounds(index)
		tile.applyColorProperty(l.container.findProperty(item, "colr", "nclx"))
		tile.applyColorProperty(l.container.findProperty(l.item, "colr", "nclx"))
		handleTile(tile)
	}
	return nil
}
