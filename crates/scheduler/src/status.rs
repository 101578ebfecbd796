/// The scheduler's counts at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// The executors that the tasks could use, before any limit.
    pub needed: u32,
    /// The executors asked for.
    pub target: u32,
    /// How many more the next round of a doubling ramp asks for.
    pub step: u32,
    pub starting: u32,
    /// Executors that are active or draining.
    pub live: u32,
    pub pending_tasks: u32,
    /// Slots in use, by tasks that are stopping too.
    pub running_tasks: u32,
    pub paused_tasks: u32,
    pub stages: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StageStatus {
    pub tasks: u32,
    pub running: u32,
    pub done: u32,
}
