package kafka

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// Progress is how far a read has come: the next offset of each of its partitions. It never changes once it is made.
// Its JSON is stored, so that Range.Resume can go on from there in another process.
type Progress struct {
	// places is sorted by partition.
	places []place
}

// place is one partition's part of a Progress.
type place struct {
	Partition
	topicID topicID
	next    int64
	// isGone means that a pattern's topic seems to have been deleted. Its offsets are kept in case it is back.
	isGone bool
	// isDone means that the read wants no more of the partition.
	isDone bool
}

// indexOf returns where a partition is in places, if it is.
func (p Progress) indexOf(partition Partition) (index int, found bool) {
	return slices.BinarySearchFunc(p.places, partition, func(at place, wanted Partition) int {
		return at.compare(wanted)
	})
}

// Partitions returns those that may give more records, by topic and then by index.
func (p Progress) Partitions() (open []Partition) {
	for _, at := range p.places {
		if !at.isGone && !at.isDone {
			open = append(open, at.Partition)
		}
	}
	return open
}

// IsBehind reports whether a partition has offsets to read before end. One of a deleted topic has none.
func (p Progress) IsBehind(end Progress, partition Partition) bool {
	i, isHere := p.indexOf(partition)
	j, isThere := end.indexOf(partition)
	if !isHere || !isThere {
		return false
	}
	here, there := p.places[i], end.places[j]
	return !here.isGone && here.topicID == there.topicID && here.next < there.next
}

// HasReached reports whether no partition is behind end.
func (p Progress) HasReached(end Progress) bool {
	return !slices.ContainsFunc(end.places, func(at place) bool { return p.IsBehind(end, at.Partition) })
}

// storedTopic is a topic in the JSON of a Progress.
type storedTopic struct {
	// ID is in hexadecimal.
	ID      string          `json:"id"`
	Offsets map[int32]int64 `json:"offsets"`
	IsGone  bool            `json:"gone,omitempty"`
}

// MarshalJSON gives an object with a storedTopic for each topic's name.
func (p Progress) MarshalJSON() ([]byte, error) {
	topics := map[string]storedTopic{}
	for _, at := range p.places {
		if _, isListed := topics[at.Topic]; !isListed {
			id := hex.EncodeToString(at.topicID[:])
			topics[at.Topic] = storedTopic{ID: id, Offsets: map[int32]int64{}, IsGone: at.isGone}
		}
		topics[at.Topic].Offsets[at.Index] = at.next
	}
	return json.Marshal(topics)
}

// UnmarshalJSON reads what MarshalJSON has written.
func (p *Progress) UnmarshalJSON(text []byte) error {
	var topics map[string]storedTopic
	if err := json.Unmarshal(text, &topics); err != nil {
		return err
	}
	var places []place
	for name, topic := range topics {
		id, err := hex.DecodeString(topic.ID)
		if err != nil || len(id) != len(topicID{}) {
			return fmt.Errorf("%q is not the id of a topic", topic.ID)
		}
		for index, next := range topic.Offsets {
			at := place{Partition: Partition{name, index}, topicID: topicID(id), next: next, isGone: topic.IsGone}
			places = append(places, at)
		}
	}
	slices.SortFunc(places, func(a, b place) int { return a.compare(b.Partition) })
	p.places = places
	return nil
}
