package heif

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"runtime/debug"
	"sync"
	_ "unsafe" // for go:linkname

	_ "github.com/gen2brain/heic" // defines compressedLibheif
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// compressedLibheif is libheif and libde265 as a gzipped WebAssembly module. Package heic embeds it,
// but its API prefers a system libheif unless a build tag is set, has no memory limit and cannot be
// interrupted. This package therefore runs the module itself.
//
//go:linkname compressedLibheif github.com/gen2brain/heic.heifWasm
var compressedLibheif []byte

type compiledLibheif struct {
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

// Go cannot preempt compiled WebAssembly, so a garbage collection pauses the whole process until the
// current call returns. The interruptible build avoids that and is about four times slower, so it is
// used only for tiles of over maxUninterruptiblePixelCount.
var (
	loadLibheif              = sync.OnceValues(func() (compiledLibheif, error) { return compileLibheif(false) })
	loadInterruptibleLibheif = sync.OnceValues(func() (compiledLibheif, error) { return compileLibheif(true) })
)

const maxUninterruptiblePixelCount = 1024 * 1024

func compileLibheif(isInterruptible bool) (compiledLibheif, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressedLibheif))
	if err != nil {
		return compiledLibheif{}, err
	}
	code, err := io.ReadAll(reader)
	if err != nil {
		return compiledLibheif{}, err
	}
	ctx := context.Background()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCloseOnContextDone(isInterruptible))
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	module, err := runtime.CompileModule(ctx, code)
	debug.FreeOSMemory() // the compiler leaves about 30 MB of garbage
	return compiledLibheif{runtime, module}, err
}

// linearMemory is a WebAssembly memory of fixed capacity. It never copies on growth, and successive
// module instances reuse it.
type linearMemory struct {
	buffer      []byte
	isExhausted bool
}

func (m *linearMemory) Allocate(_, _ uint64) experimental.LinearMemory {
	clear(m.buffer)
	return m
}

func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > uint64(cap(m.buffer)) {
		m.isExhausted = true
		return nil
	}
	m.buffer = m.buffer[:size]
	return m.buffer
}

func (m *linearMemory) Free() {}

// runLibheif decodes the file that consists of header and data, and returns its concatenated planes.
// Each call has its own module instance, because the module's decode function leaks the image.
func (d *hevcDecoder) runLibheif(ctx context.Context, header, data []byte) ([]byte, error) {
	load := loadLibheif
	if d.tileSize.X*d.tileSize.Y > maxUninterruptiblePixelCount {
		load = loadInterruptibleLibheif
	}
	libheif, err := load()
	if err != nil {
		return nil, err
	}
	instance, err := libheif.runtime.InstantiateModule(experimental.WithMemoryAllocator(ctx, &d.memory), libheif.module, wazero.NewModuleConfig().WithName(""))
	if err != nil {
		return nil, err
	}
	defer func() { _ = instance.Close(ctx) }()

	// One allocation holds five uint32 results, which the header already determines, the file and the planes.
	const resultsLength = 5 * 4
	fileLength, outputLength := uint64(len(header)+len(data)), uint64(3*d.getPlaneLength())
	returned, err := instance.ExportedFunction("malloc").Call(ctx, resultsLength+fileLength+outputLength)
	if err != nil {
		return nil, err
	}
	results := returned[0]
	file, output := results+resultsLength, results+resultsLength+fileLength
	copy(d.memory.buffer[file:], header)
	copy(d.memory.buffer[file+uint64(len(header)):], data)
	const isConfigOnly = 0
	returned, err = instance.ExportedFunction("decode").Call(ctx, file, fileLength, isConfigOnly, results, results+4, results+8, results+12, results+16, output)
	if err != nil {
		return nil, err
	}
	if returned[0] == 0 {
		return nil, errors.New("hevc: invalid bitstream")
	}
	return d.memory.buffer[output:][:outputLength], nil
}
