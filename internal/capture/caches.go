package capture

// The index settings that turn the caches off.
const (
	RequestCacheSetting = "index.requests.cache.enable"
	QueryCacheSetting   = "index.queries.cache.enabled"
)

// PageCacheBytes is the most memory that is left for the page cache: the RAM less the heap.
func (n Node) PageCacheBytes() (bytes int64, known bool) {
	return max(n.RAMBytes-n.HeapBytes, 0), n.RAMBytes > 0 && n.HeapBytes > 0
}
