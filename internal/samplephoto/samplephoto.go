// Package samplephoto holds a portrait for requests that need a face and have no guest.
package samplephoto

import _ "embed"

// JPEG is Eileen Collins, photographed by NASA. It is in the public domain.
//
//go:embed portrait.jpg
var JPEG []byte
