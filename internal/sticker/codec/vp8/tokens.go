package vp8

// blockType selects a set of token probabilities.
type blockType int

const (
	lumaACBlock blockType = iota
	lumaDCBlock           // the DC coefficients of a macroblock's 16 luma blocks
	chromaBlock
)

const (
	// A token context is a block type, a band, the size of the previous coefficient, and a node of the token tree.
	nodeCount         = 11
	tokenContextCount = 4 * 8 * 3 * nodeCount

	nodeHasMore   = 0
	nodeIsNonzero = 1
	nodeIsAbove1  = 2
	nodeIsAbove4  = 3
	nodeIsAbove2  = 4
	nodeIs4       = 5

	maxMagnitude = 2047
)

// tokenBuffer holds a frame's coefficient bits until their probabilities are known. An entry is
// context<<1|bit. A context of tokenContextCount+p stands for the fixed probability p.
type tokenBuffer []uint16

func (b *tokenBuffer) addBit(context int, bit bool) bool {
	entry := uint16(context << 1)
	if bit {
		entry++
	}
	*b = append(*b, entry)
	return bit
}

// addBlock appends the quantized coefficients of one block. neighborCount is how many of the blocks
// above it and to its left have a nonzero coefficient. It returns 1 if this block has one, else 0.
func (b *tokenBuffer) addBlock(kind blockType, neighborCount int, levels *block) int {
	getContext := func(position, previousSize int) int {
		return ((int(kind)*8+positionBands[position])*3 + previousSize) * nodeCount
	}
	position, lastPosition := 0, 15
	if kind == lumaACBlock {
		position = 1
	}
	for lastPosition >= position && levels[zigzagOrder[lastPosition]] == 0 {
		lastPosition--
	}
	context := getContext(position, neighborCount)
	if !b.addBit(context+nodeHasMore, lastPosition >= position) {
		return 0
	}
	for ; position <= lastPosition; position++ {
		level := int(levels[zigzagOrder[position]])
		if !b.addBit(context+nodeIsNonzero, level != 0) {
			context = getContext(position+1, 0)
			continue
		}
		magnitude := max(level, -level)
		b.addMagnitude(context, magnitude)
		b.addBit(tokenContextCount+evenProbability, level < 0)
		if context = getContext(position+1, min(magnitude, 2)); position < 15 {
			b.addBit(context+nodeHasMore, position < lastPosition)
		}
	}
	return 1
}

func (b *tokenBuffer) addMagnitude(context, magnitude int) {
	if !b.addBit(context+nodeIsAbove1, magnitude > 1) {
		return
	}
	if !b.addBit(context+nodeIsAbove4, magnitude > 4) {
		if b.addBit(context+nodeIsAbove2, magnitude > 2) {
			b.addBit(context+nodeIs4, magnitude == 4)
		}
		return
	}
	for _, category := range magnitudeCategories {
		if magnitude < category.minValue {
			continue
		}
		for _, branch := range category.prefix {
			b.addBit(context+branch.node, branch.bit)
		}
		for i, probability := range category.bitProbabilities {
			b.addBit(tokenContextCount+int(probability), (magnitude-category.minValue)>>(len(category.bitProbabilities)-1-i)&1 != 0)
		}
		return
	}
}

// encode writes to header the measured probability of each context that is used, and returns the coded tokens.
func (b tokenBuffer) encode(header *boolWriter) []byte {
	var counts [2 * (tokenContextCount + 256)]int
	for _, entry := range b {
		counts[entry]++
	}
	var probabilities [tokenContextCount + 256]uint8
	for context, updateProbability := range updateProbabilities {
		totalCount := counts[2*context] + counts[2*context+1]
		if header.writeBit(totalCount > 0, updateProbability); totalCount > 0 {
			probabilities[context] = estimateProbability(counts[2*context], totalCount)
			header.writeLiteral(int(probabilities[context]), 8)
		}
	}
	for probability := range 256 {
		probabilities[tokenContextCount+probability] = uint8(probability)
	}
	writer := newBoolWriter()
	for _, entry := range b {
		writer.writeBit(entry&1 != 0, probabilities[entry>>1])
	}
	return writer.finish()
}
