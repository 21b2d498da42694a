package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"esctl/internal/words"
)

// Tile is one thing in a chart, drawn in proportion to its size.
type Tile struct {
	Label    string
	Detail   string // its size in words, such as "12 GB"
	Size     int64  // its children's included; the sum of theirs if that is more
	Group    string // tiles of one group share a colour; by default a tile has its parent's
	Tone     Tone   // Caution and Bad override the group's colour
	Children []Tile
}

// Draws reports whether the page shows charts, so that a view can skip building them. Only HTML does.
func (p *Page) Draws() bool { return p.draws }

// ShardMap adds a row for each node, as long as the node's size and filled with its children, the shards.
func (p *Page) ShardMap(title string, nodes []Tile) { p.draw(title, nodes, (*chart).shardMap) }

// TreeMap adds nested rectangles whose areas are the tiles' sizes.
func (p *Page) TreeMap(title string, tiles []Tile) { p.draw(title, tiles, (*chart).treeMap) }

// FlameGraph adds a bar for each tile, as wide as its size, with its children below it.
func (p *Page) FlameGraph(title string, tiles []Tile) { p.draw(title, tiles, (*chart).flameGraph) }

func (p *Page) draw(title string, tiles []Tile, layOut func(*chart, []Tile)) {
	if !p.draws {
		return
	}
	drawn := chart{colours: map[string]int{}}
	if layOut(&drawn, summed(tiles, "")); len(drawn.Boxes) > 0 {
		p.Heading("%s", title)
		p.append(block{kind: chartBlock, text: Clean(title), chart: drawn})
	}
}

// summed copies tiles with their sizes and groups filled in.
func summed(tiles []Tile, group string) []Tile {
	tiles = slices.Clone(tiles)
	for i := range tiles {
		tile := &tiles[i]
		tile.Group = cmp.Or(tile.Group, group)
		tile.Children = summed(tile.Children, tile.Group)
		tile.Size = max(tile.Size, totalSize(tile.Children))
	}
	return tiles
}

func totalSize(tiles []Tile) (total int64) {
	for _, tile := range tiles {
		total += tile.Size
	}
	return total
}

// Charts are laid out in pixels at this width, and stretch sideways to fit the window.
const (
	chartWidth    = 1000.0
	lineHeight    = 22.0
	nodeHeight    = 44.0
	treeMapHeight = 480.0
	smallestArea  = 60.0 // smaller tiles are drawn as one
	narrowestText = 52.0
	letterWidth   = 6.5
	colourCount   = 8 // in page.css
)

type chart struct {
	Height  float64
	Boxes   []box
	colours map[string]int
}

type rect struct{ X, Y, Width, Height float64 }

// box is a tile in its place.
type box struct {
	rect
	Class, Label, Detail string
}

func (b box) Left() string { return fmt.Sprintf("%.3f%%", 100*b.X/chartWidth) }
func (b box) Span() string { return fmt.Sprintf("%.3f%%", 100*b.Width/chartWidth) }

// Lines is how many lines of text fit.
func (b box) Lines() int {
	if b.Width < narrowestText {
		return 0
	}
	if b.Class == "caption" || b.Height < 2*lineHeight-6 {
		return min(1, int(b.Height/(lineHeight-4)))
	}
	return 2
}

// ShortLabel is as much of the label as fits, cut after a whole word where one does. The tooltip has it all.
func (b box) ShortLabel() string {
	letters, room := []rune(b.Label), int(b.Width/letterWidth)-1
	if len(letters) <= room {
		return b.Label
	}
	for end := room - 1; end > 0; end-- {
		if !unicode.IsLetter(letters[end]) && !unicode.IsDigit(letters[end]) && !unicode.IsSpace(letters[end-1]) || unicode.IsUpper(letters[end]) && unicode.IsLower(letters[end-1]) {
			return string(letters[:end]) + "…"
		}
	}
	return string(letters[:max(room-1, 0)]) + "…"
}

// ShowsDetail reports whether the detail fits whole, as a figure that is cut short reads as another.
func (b box) ShowsDetail() bool {
	letters := utf8.RuneCountInString(b.Detail)
	if b.Lines() == 1 {
		letters += utf8.RuneCountInString(b.Label) + 1
	}
	return float64(letters+1)*letterWidth <= b.Width
}

func (c *chart) place(tile Tile, at rect) {
	if _, known := c.colours[tile.Group]; !known && tile.Group != "" {
		c.colours[tile.Group] = 1 + len(c.colours)%colourCount
	}
	class := fmt.Sprintf("c%d", c.colours[tile.Group])
	if tile.Tone >= Caution {
		class = toneClass(tile.Tone)
	}
	c.add(box{at, class, tile.Label, tile.Detail})
}

func (c *chart) add(b box) {
	b.Label, b.Detail = Clean(b.Label), Clean(b.Detail)
	b.Y, b.Height = math.Round(b.Y*10)/10, math.Round(b.Height*10)/10
	c.Boxes = append(c.Boxes, b)
	c.Height = max(c.Height, math.Ceil(b.Y+b.Height))
}

func (c *chart) shardMap(nodes []Tile) {
	largest := int64(1)
	for _, node := range nodes {
		largest = max(largest, node.Size)
	}
	for i, node := range nodes {
		top := float64(i) * (lineHeight + nodeHeight + 8)
		c.add(box{rect{0, top, chartWidth, lineHeight}, "caption", node.Label, node.Detail})
		if node.Size == 0 { // unassigned shards have no size, but must be seen
			for j := range node.Children {
				node.Children[j].Size = 1
			}
		}
		width := max(narrowestText, chartWidth*float64(node.Size)/float64(largest))
		c.fill(node.Children, totalSize(node.Children), rect{0, top + lineHeight, width, nodeHeight})
	}
}

func (c *chart) treeMap(tiles []Tile) {
	for i := range tiles {
		if tiles[i].Group == "" {
			tiles[i].Group = tiles[i].Label
		}
	}
	c.fill(summed(tiles, ""), totalSize(tiles), rect{0, 0, chartWidth, treeMapHeight})
}

// fill shares area, which stands for size, among tiles and then among their children.
func (c *chart) fill(tiles []Tile, size int64, area rect) {
	if size <= 0 {
		return
	}
	scale := area.Width * area.Height / float64(size)
	tiles = visible(tiles, smallestArea/scale)
	areas := make([]float64, len(tiles))
	for i, tile := range tiles {
		areas[i] = float64(tile.Size) * scale
	}
	for i, at := range squarify(areas, area) {
		tile := tiles[i]
		if len(tile.Children) == 0 || at.Width < narrowestText || at.Height < 2*lineHeight {
			c.place(tile, at)
			continue
		}
		c.place(tile, rect{at.X, at.Y, at.Width, lineHeight})
		c.fill(tile.Children, tile.Size, rect{at.X, at.Y + lineHeight, at.Width, at.Height - lineHeight})
	}
}

// visible orders tiles by size, and joins those below least into one, so a chart's size is bounded.
func visible(tiles []Tile, least float64) []Tile {
	tiles = slices.DeleteFunc(slices.Clone(tiles), func(t Tile) bool { return t.Size <= 0 })
	slices.SortStableFunc(tiles, func(a, b Tile) int { return cmp.Compare(b.Size, a.Size) })
	first := slices.IndexFunc(tiles, func(t Tile) bool { return float64(t.Size) < least })
	if first < 0 || first == len(tiles)-1 {
		return tiles
	}
	small := tiles[first:]
	rest := Tile{Label: words.Number(len(small)) + " more", Detail: "too small to draw", Size: totalSize(small), Group: small[0].Group}
	return append(tiles[:first], rest)
}

// squarify cuts areas from free in strips along its shorter side. A strip takes areas for as long as
// that brings its worst rectangle closer to a square (Bruls, Huizing and van Wijk's method).
func squarify(areas []float64, free rect) []rect {
	var placed []rect
	for len(areas) > 0 {
		side := max(min(free.Width, free.Height), 1e-9)
		count, sum, best := 0, 0.0, math.Inf(1)
		smallest, largest := areas[0], areas[0]
		for _, area := range areas {
			smallest, largest = min(smallest, area), max(largest, area)
			depth := (sum + area) / side
			square := depth * depth
			worst := max(largest/square, square/smallest)
			if worst > best {
				break
			}
			count, sum, best = count+1, sum+area, worst
		}

		depth, offset := sum/side, 0.0
		upright := free.Width >= free.Height
		for _, area := range areas[:count] {
			if upright {
				placed = append(placed, rect{free.X, free.Y + offset, depth, area / depth})
			} else {
				placed = append(placed, rect{free.X + offset, free.Y, area / depth, depth})
			}
			offset += area / depth
		}
		if upright {
			free.X, free.Width = free.X+depth, free.Width-depth
		} else {
			free.Y, free.Height = free.Y+depth, free.Height-depth
		}
		areas = areas[count:]
	}
	return placed
}

func (c *chart) flameGraph(tiles []Tile) {
	scale := chartWidth / float64(max(1, totalSize(tiles)))
	var row func(tiles []Tile, x, y float64)
	row = func(tiles []Tile, x, y float64) {
		for _, tile := range visible(tiles, 2/scale) {
			width := float64(tile.Size) * scale
			c.place(tile, rect{x, y, width, lineHeight + 4})
			row(tile.Children, x, y+lineHeight+4)
			x += width
		}
	}
	row(tiles, 0, 0)
}
