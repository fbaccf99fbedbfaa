"""Study designs, and pure functions of votes: consensus, agreement, reliability and stopping rules."""
