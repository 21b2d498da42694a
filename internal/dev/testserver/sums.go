package testserver

import (
	"crypto/sha256"
	"fmt"
	"os"
)

// pinnedSums are the SHA-256 sums of the Maven zips that the suite uses. As with go.sum, each is that of the first
// download. They are kept here because not every mirror serves the checksum files.
var pinnedSums = map[string]string{
	"org.elasticsearch.distribution.integ-test-zip:elasticsearch:7.10.2":  "38a4232a9b8506235c8a2b6a24cdf3732b2c2aa4b8026c89063e038a610c9f4c",
	"org.elasticsearch.distribution.integ-test-zip:elasticsearch:7.17.29": "841ee00be1a72ba8e707b5a2fb55f23fe7a4184369b4585393238b1c903eedaf",
	"org.elasticsearch.distribution.integ-test-zip:elasticsearch:8.19.7":  "cb7f86fb6e68e85ef6f531ae5c68458ecfe42371150403b22b2ed21381581cbb",
	"org.elasticsearch.distribution.integ-test-zip:elasticsearch:9.0.0":   "66a7b3227b35b6c92aa9adf2463f03a61abed2e338ba9585402636a89df3cb88",
	"org.opensearch.distribution.integ-test-zip:opensearch:1.3.20":        "031e0cdcd14c7a5b9907dff8050fff76c7c2892c7313ea83c4a0bfbaae9265e3",
	"org.opensearch.plugin:opensearch-knn:2.19.1.0":                       "eab8c9818865bc035212eab5068cdacae164baa09d4c152f49b736d6f6b0e85c",
	"org.opensearch.plugin:opensearch-security:2.19.1.0":                  "94a04f12ac6033902209fac1e4e512618d45beee604bbf0e42c3ed79c55220cf",
}

func checkSum(path, pinned string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(data)); got != pinned {
		return fmt.Errorf("%s has the SHA-256 sum %s, but %s is pinned; it was not installed", path, got, pinned)
	}
	return nil
}
