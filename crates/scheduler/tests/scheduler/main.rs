mod allocation;
mod bench;
mod recovery;
mod release;
mod simulation;
