package stored

// HiddenSetting keeps patterns from matching an index's own name. They still find it through an alias that is not hidden.
const HiddenSetting = "index.hidden"
