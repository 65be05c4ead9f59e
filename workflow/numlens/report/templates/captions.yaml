natural_correlations:
  title: Natural correlations on the test set
  reading: How the true values correlate, before any model sees them. A probe for one attribute inherits this much of another for free.
natural_correlations_all:
  title: Natural correlations on all entities
  reading: The same over every entity that has both values, used or not. A gap from the test set's figure shows how far that set is unusual.
dev_r2:
  title: Readability by layer
  reading: Dev R² of each layer's best rank. A curve starts at the first layer whose states differ between entities.
components:
  title: The first two PLS components
  reading: Each point is a test entity. Colour that changes from left to right means that the first component orders entities by value.
cross_attribute:
  title: What each probe reads
  reading: A row is one attribute's probe, and a column is the attribute whose prompts and values it is tried on. Cells off the diagonal include what natural correlations explain.
prompt_specificity:
  title: Question against name alone
  reading: Mean |r| on and off the diagonal of the matrix above. Bars are the spread over cells, not an interval.
layerwise:
  title: Fidelity and contamination by layer
  reading: Fidelity is what the probe reads of its own attribute with the other held fixed. Contamination is what it reads of the other with its own held fixed. Separate storage also produces contamination, so read this with the overlap figure.
maximised:
  title: Largest correlations
  reading: Layers and ranks are picked on the test set here, which inflates every cell. Only marked cells exceed what the same picking finds in permuted data. Where the largest values differ in sign they cancel, and the table's magnitude column gives their size.
baselines:
  title: Baselines
  reading: A probe shows knowledge only as far as it beats the letters of the name and shuffled labels. Bars are 95% intervals, and for shuffled labels they reach the 95th centile.
amplification:
  title: Amplification
  reading: To the right of zero, a probe ties two attributes together more tightly than the data does. Bars are 95% intervals. An imperfect probe tends to fall to the left.
controlled:
  title: Several confounders at once
  reading: The paper holds one attribute fixed. Where holding all the others moves a point, a third attribute accounted for part of it.
overlap:
  title: Overlap
  reading: The cosine between the directions in which states move with each attribute, the other held fixed. A marker means that the 95% band lies wholly inside the grey strip (separate) or wholly outside it (overlapping). A model that infers one attribute from the other also shows overlap.
shared_magnitude:
  title: A shared magnitude direction
  reading: One probe is fitted to several attributes and tried on another. Transfer within a class can come from natural correlations, so the rows fitted on another class alone are the real test.
fewshot:
  title: Distraction by shots
  reading: How closely answers track the mean of the examples once the true value is held fixed, with 95% bands. It measures consistency, not size.
pull:
  title: Pull
  reading: How far the answer moves when low examples give way to high ones, as a share of how far the examples moved. Bars are 95% intervals.
fewshot_layers:
  title: Distraction inside the model
  reading: Question probes read the state at the last question mark. One curve ties that reading to the examples, and another to the answer. Their difference does not establish mediation.
fewshot_ranks:
  title: Ranks that carry the distraction
  reading: The ranks best by dev R², beside those that maximise each correlation above. The latter are picked on the same prompts that they are scored on.
fewshot_ablation:
  title: Prompt style
  reading: The distraction at the most shots, for each layout, order and diversity of the examples. Bars are 95% intervals.
comparison:
  title: Competence at comparing
  reading: Accuracy on all questions, before any filter. Unless the whole 95% interval lies above 0.7, the model's right answers may be luck, and nothing is edited.
comparison_errors:
  title: Comparison errors
  reading: Gaps are on the quantile scale. Accuracy near 1 in one order and near 0 in the other means that the model gives the same answer whatever it is asked.
comparison_probes:
  title: Probes in comparisons
  reading: Five-component PLS from each name's last token to its value, and from the prompt's last token to the right answer, for which chance is 0.5.
comparison_edits:
  title: Editing a comparison
  reading: The paper counts answers that any dose changes, which mere damage also does. The other two panels count only movement in the predicted direction. Controls run at the layer chosen on dev.
steering:
  title: Steering
  reading: A row is the direction added at the name's last token, and a column is the attribute asked about. The joint direction is fitted holding the other attributes fixed. Controls have random signs, so compare with control_size in the table.
steering_doses:
  title: Dose and response
  reading: The mean change from the unedited answer, with 95% bands. A direction that the model uses gives a rising curve for its own attribute.
steering_side_effects:
  title: Side effects
  reading: Both directions are fitted on one half of the test set and tried on the other. A selective one keeps its intended effect and has side effects near zero.
