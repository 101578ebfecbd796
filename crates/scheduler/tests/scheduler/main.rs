mod allocation;
mod bench;
mod queues;
mod recovery;
mod release;
mod simulation;
