package journal

// VersionOfPeriods is that of the records of a merge of dated indices. A release that does not know those
// would show the old indices while readers are still led to their clones, so it must refuse them.
const VersionOfPeriods = versionAcross
