# docs/training.md explains both.
XLNET := build/models/example-xlnet

.PHONY: demo-memory example-xlnet

demo-memory: setup
	@$(BIN)/python -m examples.memory_demo

example-xlnet: setup
	$(if $(DATA),,$(error Give labelled documents: make example-xlnet DATA=train.jsonl))
	$(BIN)/unabridged finetune $(DATA) --out $(XLNET) \
	  --base sentence-transformers/all-MiniLM-L6-v2 --architecture xlnet --warm-start-steps 150 \
	  --window 128 --overlap 0 --memory 64 --epochs 1 --learning-rate 1e-4 --validation-share 0.05
ifdef TEST
	@sh tests/get-redis.sh
	$(BIN)/python -m loadtests.quality.labels $(TEST) --model $(XLNET)
else
	$(BIN)/unabridged serve --model xlnet=$(XLNET)
endif
