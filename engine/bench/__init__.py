"""The benchmark's engine part. With random weights it needs only torch, numpy and transformers."""
