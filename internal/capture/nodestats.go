package capture

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

type nodeStats struct {
	Name       string            `json:"name"`
	Roles      []string          `json:"roles"`
	Attributes map[string]string `json:"attributes"`
	Indices    commonStats       `json:"indices"`
	OS         struct {
		CPU struct {
			Percent int `json:"percent"`
		} `json:"cpu"`
		Swap struct {
			Used int64 `json:"used_in_bytes"`
		} `json:"swap"`
		Mem struct {
			Total    int64 `json:"total_in_bytes"`
			Adjusted int64 `json:"adjusted_total_in_bytes"`
		} `json:"mem"`
		Cgroup struct {
			Memory struct {
				Limit string `json:"limit_in_bytes"` // "max", or a number that may overflow
			} `json:"memory"`
			CPU struct {
				Stat struct {
					Periods   float64 `json:"number_of_elapsed_periods"` // the kernel's are unsigned
					Throttled float64 `json:"number_of_times_throttled"`
				} `json:"stat"`
			} `json:"cpu"`
		} `json:"cgroup"`
	} `json:"os"`
	Process struct {
		OpenFiles int64 `json:"open_file_descriptors"`
		MaxFiles  int64 `json:"max_file_descriptors"`
		CPU       struct {
			Percent int   `json:"percent"`
			Millis  int64 `json:"total_in_millis"`
		} `json:"cpu"`
	} `json:"process"`
	JVM struct {
		UptimeMillis int64 `json:"uptime_in_millis"`
		Mem          struct {
			Used  int64 `json:"heap_used_in_bytes"`
			Max   int64 `json:"heap_max_in_bytes"`
			Pools map[string]struct {
				Used int64 `json:"used_in_bytes"`
			} `json:"pools"`
		} `json:"mem"`
		GC struct {
			Collectors map[string]struct {
				Millis int64 `json:"collection_time_in_millis"`
			} `json:"collectors"`
		} `json:"gc"`
	} `json:"jvm"`
	FS struct {
		Total struct {
			Total     int64 `json:"total_in_bytes"`
			Available int64 `json:"available_in_bytes"`
		} `json:"total"`
		IO struct {
			Devices []struct {
				ReadKB     int64 `json:"read_kilobytes"`
				WriteKB    int64 `json:"write_kilobytes"`
				BusyMillis int64 `json:"io_time_in_millis"`
			} `json:"devices"`
		} `json:"io_stats"`
	} `json:"fs"`
	Ingest struct {
		Pipelines map[string]pipelineStats `json:"pipelines"`
	} `json:"ingest"`
	Pools map[string]struct {
		Threads   int   `json:"threads"`
		Active    int   `json:"active"`
		Queue     int   `json:"queue"`
		Completed int64 `json:"completed"`
		Rejected  int64 `json:"rejected"`
	} `json:"thread_pool"`
	Breakers map[string]struct {
		Tripped int64 `json:"tripped"`
	} `json:"breakers"`
	Pressure struct {
		Memory struct {
			Total struct {
				Coordinating int64 `json:"coordinating_rejections"`
				Primary      int64 `json:"primary_rejections"`
				Replica      int64 `json:"replica_rejections"`
			} `json:"total"`
		} `json:"memory"`
	} `json:"indexing_pressure"`
}

type nodeSummary struct {
	Total    int `json:"total"`
	Failed   int `json:"failed"`
	Failures []struct {
		ID string `json:"node_id"`
	} `json:"failures"`
}

func (s *state) readNodes(r io.Reader) error {
	s.Nodes, s.nodeFailures = nil, nodeSummary{}
	return decode(r, &struct {
		Summary *nodeSummary       `json:"_nodes"`
		Nodes   members[nodeStats] `json:"nodes"`
	}{
		&s.nodeFailures,
		func(id string, stats nodeStats) { s.Nodes = append(s.Nodes, stats.node(id)) },
	})
}

func (s nodeStats) node(id string) Node {
	node := Node{
		ID: id, Name: s.Name, Roles: s.Roles, UptimeMillis: s.JVM.UptimeMillis,
		HeapBytes: s.JVM.Mem.Max, HeapUsedBytes: s.JVM.Mem.Used, RAMBytes: cmp.Or(s.OS.Mem.Adjusted, s.OS.Mem.Total),
		DiskBytes: s.FS.Total.Total, DiskFreeBytes: s.FS.Total.Available, StoreBytes: s.Indices.Store.Bytes,
		Load: s.load(), Activity: s.activity(),
	}
	for _, name := range slices.Sorted(maps.Keys(s.Attributes)) { // the attribute's name is the operator's choice
		if value := strings.ToLower(s.Attributes[name]); value == "hot" || value == "warm" || value == "cold" {
			node.Temperature = value
		}
	}
	if limit, err := strconv.ParseInt(s.OS.Cgroup.Memory.Limit, 10, 64); err == nil && limit > 0 {
		node.RAMBytes = min(node.RAMBytes, limit)
	}
	return node
}

func (s nodeStats) load() NodeLoad {
	load := NodeLoad{
		CPUPercent: max(s.Process.CPU.Percent, 0), HostCPUPercent: max(s.OS.CPU.Percent, 0), // -1 is unknown
		OldHeapBytes: s.JVM.Mem.Pools["old"].Used, SwapBytes: s.OS.Swap.Used,
		OpenFiles: s.Process.OpenFiles, MaxFiles: s.Process.MaxFiles, Pools: map[string]Pool{},
	}
	for name, pool := range s.Pools {
		if pool.Active+pool.Queue > 0 {
			load.Pools[name] = Pool{Threads: pool.Threads, Active: pool.Active, Queue: pool.Queue}
		}
	}
	return load
}

func (s nodeStats) activity() Activity {
	a, quota := s.Indices.activity(), s.OS.Cgroup.CPU.Stat
	a.CPUMillis, a.CPUPeriods, a.CPUThrottled = s.Process.CPU.Millis, int64(quota.Periods), int64(quota.Throttled)
	a.YoungGCMillis, a.OldGCMillis = s.JVM.GC.Collectors["young"].Millis, s.JVM.GC.Collectors["old"].Millis
	for _, device := range s.FS.IO.Devices {
		a.DiskBusyMillis = max(a.DiskBusyMillis, device.BusyMillis)
		a.DiskReadBytes, a.DiskWriteBytes = a.DiskReadBytes+device.ReadKB<<10, a.DiskWriteBytes+device.WriteKB<<10
	}
	a.Pipelines = map[string]Pipeline{}
	for name, stats := range s.Ingest.Pipelines {
		if stats.Count+stats.Current > 0 {
			a.Pipelines[name] = stats.pipeline()
		}
	}

	pressure := s.Pressure.Memory.Total
	completed, tripped := map[string]int64{}, map[string]int64{}
	rejected := map[string]int64{IndexingPressure: pressure.Coordinating + pressure.Primary + pressure.Replica}
	for name, pool := range s.Pools {
		completed[name], rejected[name] = pool.Completed, pool.Rejected
	}
	for name, breaker := range s.Breakers {
		tripped[name] = breaker.Tripped
	}
	a.Completed = growthByKey(nil, completed)
	a.Rejected = growthByKey(nil, rejected)
	a.Tripped = growthByKey(nil, tripped)
	return a
}

type ingestStats struct {
	Count   int64 `json:"count"`
	Millis  int64 `json:"time_in_millis"`
	Current int64 `json:"current"`
}

type pipelineStats struct {
	ingestStats
	Processors []map[string]struct {
		Stats ingestStats `json:"stats"`
	} `json:"processors"`
}

func (s pipelineStats) pipeline() Pipeline {
	pipeline, most := Pipeline{Docs: s.Count, Millis: s.Millis, Current: s.Current}, int64(0)
	for i, named := range s.Processors {
		for name, processor := range named {
			if processor.Stats.Millis > most {
				pipeline.Slowest, most = Processor{i + 1, name}, processor.Stats.Millis
			}
		}
	}
	return pipeline
}

// nodeInfo is what a node was started with.
type nodeInfo struct {
	OS struct {
		Processors int `json:"allocated_processors"`
	} `json:"os"`
	Process struct {
		MemoryLocked bool `json:"mlockall"`
	} `json:"process"`
	Pools map[string]struct {
		Capacity int `json:"queue_size"` // -1 is no bound
	} `json:"thread_pool"`
}

func (s *state) readNodeInfo(r io.Reader) error {
	s.nodeInfo = map[string]nodeInfo{}
	return decode(r, &struct {
		Nodes members[nodeInfo] `json:"nodes"`
	}{func(id string, info nodeInfo) { s.nodeInfo[id] = info }})
}

func (info nodeInfo) describe(node *Node) {
	node.Processors, node.MemoryLocked = info.OS.Processors, info.Process.MemoryLocked
	for name, pool := range node.Load.Pools {
		pool.Capacity = max(info.Pools[name].Capacity, 0)
		node.Load.Pools[name] = pool
	}
}
