"""One window as a network takes it, and the engines that run the network."""
