package jsontree

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
)

// Packed is a tree with its positions, in a small part of the memory. It unpacks several times as
// fast as its text parses.
type Packed struct {
	data           []byte
	nodes, members int
}

// Pack returns n in packed form.
func (n *Node) Pack() Packed {
	p := packer{out: make([]byte, 0, 4096)}
	p.node(n)
	p.data = append([]byte(nil), s2.Encode(nil, p.out)...) // without the encoder's spare room
	return p.Packed
}

type packer struct {
	Packed
	out  []byte
	line int32
}

func (p *packer) text(pos Position, text string) {
	p.out = binary.AppendVarint(p.out, int64(pos.Line-p.line))
	p.out = binary.AppendVarint(p.out, int64(pos.Column))
	p.out = append(binary.AppendVarint(p.out, int64(len(text))), text...)
	p.line = pos.Line
}

func (p *packer) node(n *Node) {
	p.nodes, p.members = p.nodes+1, p.members+len(n.Members)
	p.out = binary.AppendVarint(append(p.out, byte(n.Kind)), int64(n.Len()))
	p.text(n.Pos, n.Literal)
	for _, item := range n.Items {
		p.node(item)
	}
	for _, m := range n.Members {
		p.text(m.Pos, m.Key)
		p.node(m.Value)
	}
}

// Unpack returns a new copy of the tree, moved down by some lines.
func (p Packed) Unpack(lines int32) *Node {
	data, _ := s2.Decode(nil, p.data) // Pack wrote it
	u := unpacker{data: data, all: string(data), line: lines, nodes: make([]Node, p.nodes), members: make([]Member, p.members)}
	return u.node()
}

type unpacker struct {
	data    []byte
	all     string // data again, for the tree's strings to share
	at      int
	line    int32
	nodes   []Node
	members []Member
}

func (u *unpacker) number() int {
	value, size := binary.Varint(u.data[u.at:])
	u.at += size
	return int(value)
}

func (u *unpacker) text() (Position, string) {
	u.line += int32(u.number())
	pos := Position{u.line, int32(u.number())}
	length := u.number()
	u.at += length
	return pos, u.all[u.at-length : u.at]
}

func (u *unpacker) node() *Node {
	n := &u.nodes[0]
	n.Kind, u.nodes, u.at = Kind(u.data[u.at]), u.nodes[1:], u.at+1
	length := u.number()
	n.Pos, n.Literal = u.text()
	if n.Kind == Object && length > 0 {
		n.Members, u.members = u.members[:length:length], u.members[length:]
	}
	for i := range length {
		if n.Kind == Array {
			n.Items = append(n.Items, u.node())
			continue
		}
		n.Members[i].Pos, n.Members[i].Key = u.text()
		n.Members[i].Value = u.node()
	}
	return n
}
