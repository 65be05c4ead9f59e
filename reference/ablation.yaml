# Eight prompt styles cost more than all the other few-shot prompts, so one model is asked.
models: [smollm2-135m]
