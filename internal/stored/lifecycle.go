package stored

// ISMPolicySetting stands for an index's policy in Index State Management. That is no longer kept
// as a setting, but is given and taken away by requests of its own.
const ISMPolicySetting = "index.plugins.index_state_management.policy_id"
